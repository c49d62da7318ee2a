/* How many jobs one request may name. Commands send longer lists in parts. */
#pragma once

enum {
    /* Keeps a request, and a reply that refuses every id, well within a frame. */
    MAX_IDS = 10000,
    /* Where each id means work for every member of a set, or every run of an array. */
    MAX_COSTLY_IDS = 100,
};

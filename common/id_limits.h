/* How many jobs one request may name. Commands send longer lists in parts. */
#pragma once

enum {
    /* A request runs in one step, which others wait for. */
    MAX_IDS = 1000,
    /* Where each id means work for every member of a set, or every run of an array. */
    MAX_COSTLY_IDS = 100,
};

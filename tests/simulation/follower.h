/* A client that follows the events, as root, and the checks on what it is shown. */
#pragma once

#include <stdbool.h>

/* An action. */
bool follower_work(void);

/* The cluster is at rest. */
void follower_close(void);

/* pbs_server: the real core, with this in place of server/daemon/. */
#pragma once

#include "tests/simulation/world.h"

bool head_is_up(void);

/* The server, which has been told the time, and is about to get an event. */
struct server *head_wake(void);

int64_t head_clock_ms(void);

/* Actions. */
bool head_start(void);
bool head_receive(void);
bool head_collect(void);
bool head_crash(void);
bool head_crash_between_slices(void);
bool head_jump_clock(void);

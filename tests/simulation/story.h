/* One seed: a cluster goes through a storm of faults, and must then finish all of its work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Once in a process. It returns only if every promise is kept. */
void story_play(uint64_t seed, bool tracing);

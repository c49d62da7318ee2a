#pragma once

#include <signal.h>
#include <stddef.h>

/* Those of `signals` that the command may act on. One that is ignored, as under nohup, stays so. */
sigset_t signals_not_ignored(const int *signals, size_t count);

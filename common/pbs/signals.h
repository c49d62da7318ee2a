/* Signals as users write them: for qsig, and in `-W signal=USR1@5:00`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* `USR1`, `SIGUSR1` or `10`. -1 if it is none, and 0 for the null signal. */
int signal_number(const char *name);

/* What a job gets before its walltime ends. */
struct warning {
    int signal;
    int64_t lead; /* seconds */
};

/* False for NULL too. The signal must be one that a script can trap. */
bool warning_parse(const char *text, struct warning *warning);

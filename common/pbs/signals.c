#include "common/pbs/signals.h"

#include <signal.h>

#include "common/base/text.h"
#include "common/pbs/duration.h"

int signal_number(const char *name)
{
    int64_t number = 0;
    if (text_to_int(name, &number))
        return number >= 0 && number <= SIGRTMAX ? (int)number : -1;
    if (text_starts_with(name, "SIG"))
        name += strlen("SIG");
    for (int candidate = 1; candidate < SIGRTMIN; candidate++)
        if (text_equal(sigabbrev_np(candidate), name))
            return candidate;
    return text_equal(name, "NULL") ? 0 : -1;
}

bool warning_parse(const char *text, struct warning *warning)
{
    const char *sign = text ? strchr(text, '@') : NULL;
    *warning = (struct warning){0};
    if (!sign)
        return false;
    AUTO_FREE char *name = xmemdup(text, (size_t)(sign - text));
    int number = warning->signal = signal_number(name);
    return number > 0 && sigabbrev_np(number) && number != SIGKILL && number != SIGSTOP &&
           duration_parse(sign + 1, &warning->lead) && warning->lead > 0;
}

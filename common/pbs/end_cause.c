#include "common/pbs/end_cause.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/pbs/exit_status.h"

static const char *const names[END_CAUSE_COUNT] = {
    [END_OK] = "ok",       [END_MEM] = "mem",   [END_WALLTIME] = "walltime",
    [END_CPUT] = "cput",   [END_NODE] = "node", [END_PREEMPT] = "preempt",
    [END_EXIT] = "exit",   [END_HOOK] = "hook", [END_DELETED] = "deleted",
    [END_RERUN] = "rerun",
};

static const char *const phrases[END_CAUSE_COUNT] = {
    [END_OK] = "succeeded",
    [END_MEM] = "out of memory",
    [END_WALLTIME] = "out of walltime",
    [END_CPUT] = "out of cpu time",
    [END_NODE] = "lost with its node",
    [END_PREEMPT] = "preempted",
    [END_EXIT] = "a subjob failed",
    [END_HOOK] = "rejected by a hook",
    [END_DELETED] = "deleted",
    [END_RERUN] = "requeued",
};

enum end_cause end_cause_of(struct end_facts end)
{
    if (end.preempted || end.deleted)
        return end.preempted ? END_PREEMPT : END_DELETED;
    switch (end.status) {
    case 0:
        return END_OK;
    case EXIT_STATUS_MEMORY:
        return END_MEM;
    case EXIT_STATUS_WALLTIME:
        return END_WALLTIME;
    case EXIT_STATUS_CPUT:
        return END_CPUT;
    case EXIT_STATUS_LOST:
        return END_NODE;
    case EXIT_STATUS_LAUNCH_REFUSED:
    case EXIT_STATUS_DELETED_BY_HOOK:
        return END_HOOK;
    case EXIT_STATUS_RERUN:
        return END_RERUN;
    default:
        return END_EXIT;
    }
}

const char *end_limited_resource(int64_t status)
{
    enum end_cause cause = end_cause_of((struct end_facts){.status = status});
    return cause == END_MEM || cause == END_WALLTIME || cause == END_CPUT ? names[cause] : NULL;
}

bool end_status_is_plain(int64_t status)
{
    return status >= 0 && status < EXIT_STATUS_SIGNALLED;
}

static struct end_words own_end_words(int64_t status)
{
    struct end_words words;
    bool signalled = status > EXIT_STATUS_SIGNALLED && status < EXIT_STATUS_SIGNALLED + NSIG;
    int number = signalled ? (int)(status - EXIT_STATUS_SIGNALLED) : 0;
    if (!signalled)
        snprintf(words.text, sizeof words.text, "exit status %" PRId64, status);
    else if (sigabbrev_np(number))
        snprintf(words.text, sizeof words.text, "killed by SIG%s", sigabbrev_np(number));
    else
        snprintf(words.text, sizeof words.text, "killed by signal %d", number);
    return words;
}

struct end_words end_words_of(struct end_facts end)
{
    struct end_words words;
    enum end_cause cause = end_cause_of(end);
    if (cause == END_EXIT && !end.of_array)
        return own_end_words(end.status);
    if (end.limit && text_equal(end_limited_resource(end.status), names[cause]))
        snprintf(words.text, sizeof words.text, "%s (%.40s)", phrases[cause], end.limit);
    else
        snprintf(words.text, sizeof words.text, "%s", phrases[cause]);
    return words;
}

const char *end_cause_name(enum end_cause cause)
{
    return names[cause];
}

bool end_cause_parse(const char *name, enum end_cause *cause)
{
    int place = text_choice(name, names, COUNT_OF(names));
    if (place >= 0)
        *cause = (enum end_cause)place;
    return place >= 0;
}

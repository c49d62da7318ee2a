#include "common/pbs/retry_causes.h"

#include "common/base/text.h"
#include "common/pbs/exit_status.h"
#include "common/pbs/value.h"

enum {
    MAX_LIST_SIZE = 1024,
    MAX_STATUS = 2 * EXIT_STATUS_SIGNALLED - 1,
    MAX_RETRY_LIMIT = 100,
    MAX_RETRY_FACTOR = 100,
};

static const char *const names[] = {
    [RETRY_NONE] = NO_RETRY, [RETRY_MEM] = "mem",         [RETRY_WALLTIME] = "walltime",
    [RETRY_NODE] = "node",   [RETRY_PREEMPT] = "preempt", [RETRY_EXIT] = "exit",
};

const char *retry_cause_name(enum retry_cause cause)
{
    return names[cause];
}

enum retry_cause retry_cause_of_end(int64_t exit_status, const char *exceeded)
{
    if (exit_status == EXIT_STATUS_MEMORY && text_equal(exceeded, "mem"))
        return RETRY_MEM;
    if (exit_status == EXIT_STATUS_WALLTIME)
        return RETRY_WALLTIME;
    return exit_status > 0 ? RETRY_EXIT : RETRY_NONE;
}

bool retry_cause_grows(enum retry_cause cause)
{
    return cause == RETRY_MEM || cause == RETRY_WALLTIME;
}

static enum retry_cause scan_cause(const char **cursor)
{
    for (enum retry_cause cause = RETRY_MEM; cause <= RETRY_EXIT; cause++) {
        if (!text_starts_with(*cursor, names[cause]))
            continue;
        *cursor += strlen(names[cause]);
        return cause;
    }
    return RETRY_NONE;
}

/* False if the list is malformed. */
static bool search(const char *list, enum retry_cause wanted, int64_t exit_status, bool *found)
{
    do {
        enum retry_cause cause = scan_cause(&list);
        bool narrowed = false, matches = !exit_status;
        while (cause == RETRY_EXIT && list[0] == ':' && list[1] >= '0' && list[1] <= '9') {
            int64_t status = 0;
            list++;
            if (!text_scan_digits(&list, &status) || status < 1 || status > MAX_STATUS)
                return false;
            narrowed = true;
            matches = matches || status == exit_status;
        }
        if (!cause || (*list && *list != ':' && *list != '+'))
            return false;
        *found = *found || (cause == wanted && (matches || !narrowed));
    } while (*list++);
    return true;
}

bool retry_list_has(const char *list, enum retry_cause cause, int64_t exit_status)
{
    bool found = false;
    return list && search(list, cause, exit_status, &found) && found;
}

static bool is_list(const char *text)
{
    bool found = false;
    return strlen(text) <= MAX_LIST_SIZE && search(text, RETRY_NONE, 0, &found);
}

#define CAUSES "any of mem, walltime, node, preempt, exit and exit:N (N is not 0), joined by "

const char *check_fallback_causes(const char *text)
{
    return is_list(text) ? NULL : CAUSES "+";
}

const char *check_retry(const char *text)
{
    return is_list(text) || text_equal(text, NO_RETRY) ? NULL : NO_RETRY ", or " CAUSES "colons";
}

const char *check_retry_limit(const char *text)
{
    int64_t limit = value_amount(TYPE_LONG, text);
    return limit >= 0 && limit <= MAX_RETRY_LIMIT ? NULL : "between 0 and 100";
}

const char *check_retry_factor(const char *text)
{
    double factor = strtod(text, NULL);
    return factor > 1 && factor <= MAX_RETRY_FACTOR ? NULL : "above 1, and at most 100";
}

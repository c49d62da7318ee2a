#include "server/report/fallback_words.h"

#include <inttypes.h>

static void add_failure(struct buf *out, const struct earlier_run *earlier)
{
    static const char *const ends[] = {
        [RETRY_MEM] = "ran out of memory",     [RETRY_WALLTIME] = "ran out of walltime",
        [RETRY_NODE] = "was lost with a node", [RETRY_PREEMPT] = "was preempted",
        [RETRY_EXIT] = "exited with",
    };
    buf_printf(out, "run %" PRId64 " %s", earlier->number, ends[earlier->cause]);
    if (earlier->cause == RETRY_EXIT)
        buf_printf(out, " %" PRId64, earlier->exit_status);
}

char *last_failure_phrase(const struct run *run)
{
    struct buf text = {0};
    if (!run_last_failure(run))
        return NULL;
    add_failure(&text, run_last_failure(run));
    return buf_take(&text);
}

char *member_story(const struct job *job, const struct run *run, const struct member *member,
                   const char *comment)
{
    struct buf text = {0};
    if (member->copy_of)
        buf_printf(&text, "A larger copy of member %d", member->copy_of);
    else if (member->state == MEMBER_IN_PLAY && member->on && !member_was_called(run, member))
        buf_printf(&text, "%s a run ends for %s",
                   job->array && !run ? "In play for a subjob when" : "Out of play until",
                   member->on);
    for (size_t i = 0; run && run->recovery && i < run->recovery->runs.count; i++) {
        const struct earlier_run *earlier = &run->recovery->runs.items[i];
        if (earlier->member != member->number)
            continue;
        buf_separate(&text, "; ");
        add_failure(&text, earlier);
        if (earlier->next)
            buf_printf(&text, ", so member %d took over", earlier->next);
    }
    if (!text.size)
        return xstrdup(comment);
    if (text.data[0] == 'r')
        text.data[0] = 'R';
    if (comment)
        buf_printf(&text, "; %s", comment);
    return buf_take(&text);
}

static bool has_failed(const struct run *run, const struct member *member)
{
    for (size_t i = 0; run && run->recovery && i < run->recovery->runs.count; i++)
        if (run->recovery->runs.items[i].member == member->number)
            return true;
    return false;
}

const char *member_fallback_state(const struct server *server, const struct job *job,
                                  const struct run *run, const struct member *member)
{
    bool over = job->finished || (run && run->state == RUN_ENDED);
    if (run && run->member == member->number)
        return NULL;
    bool has_turn = member->state == MEMBER_IN_PLAY && member_has_turn(server, job, run, member);
    if (has_failed(run, member))
        return over || !has_turn ? "finished" : NULL;
    return !over && member->state == MEMBER_IN_PLAY && !has_turn ? "set-aside" : NULL;
}

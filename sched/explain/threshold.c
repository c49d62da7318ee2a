#include "sched/explain/threshold.h"

enum {
    REPORTS_PER_STEP = 2000
};

static void put_report(const struct candidate *job, struct writer *out)
{
    BEGIN_MESSAGE(out, threshold_report, {.key = job->key});
    put_list(out, KEY(threshold_report, members));
    member_each(member, job)
        if (turn_is_barred(&member->item.turn))
            put_int(out, NULL, member->number);
    put_end(out);
    frame_end(out);
}

void report_threshold(struct mirror *mirror, struct writer *out)
{
    for (size_t i = 0; i < REPORTS_PER_STEP && mirror->threshold_news.count; i++) {
        struct job_key key = mirror->threshold_news.items[--mirror->threshold_news.count];
        const struct candidate *job = candidate_find(mirror->candidates, key);
        if (job)
            put_report(job, out);
    }
}

#include "tests/simulation/searches.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "server/model/job_index.h"
#include "server/report/view.h"
#include "server/store/summary.h"
#include "tests/simulation/world.h"

static void require_text(struct sieve *sieve, enum column column, const char *text)
{
    sieve_require(sieve, &(struct condition){column, .texts = {(char **)&text, 1, 1}});
}

static bool is_found(const struct job_index *index, const struct sieve *sieve, int64_t key,
                     const struct job *job)
{
    struct job_search search = job_search_from(index, sieve, key, 1);
    return job_search_next(&search, &key) == job;
}

static void check_row(struct server *server, struct view view)
{
    const struct job *job = view.job;
    AUTO_SIEVE struct sieve sieve = sieve_of_states((char[]){view_state_letter(&view), '\0'});
    struct row summary = job_summary(job);
    for (enum column column = COLUMN_CREATED; column <= COLUMN_FINISHED; column++)
        sieve_require(&sieve, &(struct condition){.column = column,
                                                  .least = summary.numbers[column],
                                                  .most = summary.numbers[column]});
    for (enum column column = FIRST_TEXT_COLUMN; column < COLUMN_STATE; column++)
        require_text(&sieve, column, summary.blobs[column - FIRST_TEXT_COLUMN].data);
    vec_each(member, &job->members)
        require_text(&sieve, COLUMN_QUEUE, member->shape->queue);
    row_free(&summary);
    require(is_found(server->by_id, &sieve, job->id, job) &&
                is_found(server->by_rank, &sieve, job->rank, job),
            "a search misses job %" PRId64 ", in state %c", job->id, view_state_letter(&view));
}

void check_searches(struct server *server)
{
    each_job(job, server) {
        check_row(server, (struct view){NULL, job, INDEX_NONE, job_run(job, INDEX_NONE)});
        table_each(run, job->array ? job->runs : NULL)
            check_row(server, (struct view){NULL, job, run->index, run});
    }
}

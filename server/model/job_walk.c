#include "server/model/job_walk.h"

#include "server/model/job_index.h"

enum {
    SIFTED_IN_A_STEP = 256,
};

/* NULL at the end, or if none has passed the sieve so far. `next` is then INT64_MAX, or has moved.
 */
static struct job *find_next(struct server *server, struct job_walk *walk)
{
    if (walk->sieve.any) {
        struct job_search search =
            job_search_from(server->by_id, &walk->sieve, walk->next, SIFTED_IN_A_STEP);
        return job_search_next(&search, &walk->next);
    }
    struct job *job = job_index_from(server->by_id, &walk->next);
    walk->next = job ? walk->next : INT64_MAX;
    return job;
}

static bool visit_next(struct server *server, struct work *work)
{
    struct job_walk *walk = CONTAINER_OF(work, struct job_walk, work);
    struct job *job = find_next(server, walk);
    if (walk->next == INT64_MAX) {
        walk->next = walk->again ? 1 : 0;
        walk->again = false;
        return walk->next != 0;
    }
    walk->next += job != NULL;
    if (job && !job->finished)
        walk->visit(server, job);
    return true;
}

void job_walk_begin(struct server *server, struct job_walk *walk, job_visit visit)
{
    walk->visit = visit;
    walk->again = walk->next > 1;
    if (walk->next)
        return;
    walk->next = 1;
    slices_add(server, &walk->work, visit_next, NULL);
}

void job_walk_narrow(struct job_walk *walk, enum column column, const strings *texts)
{
    sieve_free(&walk->sieve);
    walk->sieve = sieve_of_states(NULL);
    sieve_require(&walk->sieve, &(struct condition){.column = column, .texts = *texts});
}

void job_walk_stop(struct server *server, struct job_walk *walk)
{
    slices_drop(server, &walk->work);
    sieve_free(&walk->sieve);
    *walk = (struct job_walk){0};
}

bool job_walk_is_under_way(const struct job_walk *walk)
{
    return walk->next != 0;
}

bool job_walk_is_before(const struct job_walk *walk, const struct job *job)
{
    return walk->next && job->id >= walk->next;
}

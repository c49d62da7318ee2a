#include "server/model/job_walk.h"

#include "server/model/job_index.h"

static bool visit_next(struct server *server, struct work *work)
{
    struct job_walk *walk = CONTAINER_OF(work, struct job_walk, work);
    struct job *job = job_index_from(server->by_id, &walk->next);
    if (!job) {
        walk->next = walk->again ? 1 : 0;
        walk->again = false;
        return walk->next != 0;
    }
    walk->next++;
    if (!job->finished)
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

void job_walk_stop(struct server *server, struct job_walk *walk)
{
    slices_drop(server, &walk->work);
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

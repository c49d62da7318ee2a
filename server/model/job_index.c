#include "server/model/job_index.h"

#include <assert.h>

#include "server/model/shape.h"

enum {
    JOBS_AHEAD = 8,
    CACHE_LINE_SIZE = 64,
};

static size_t position(const struct job_index *index, int64_t key)
{
    const struct job_entry *entries = index->entries.items;
    size_t first = 0;
    for (size_t span = index->entries.count; span;) {
        size_t half = span / 2;
        bool beyond = entries[first + half].key < key;
        first += beyond ? half + 1 : 0;
        span = beyond ? span - half - 1 : half;
    }
    return first;
}

static int compare_keys(const void *a, const void *b)
{
    int64_t left = ((const struct job_entry *)a)->key, right = ((const struct job_entry *)b)->key;
    return (left > right) - (left < right);
}

void job_index_sort(struct job_index *index)
{
    if (index->entries.count)
        qsort(index->entries.items, index->entries.count, sizeof(struct job_entry), compare_keys);
}

static struct job *job_index_find(const struct job_index *index, int64_t key)
{
    size_t at = position(index, key);
    bool found = at < index->entries.count && index->entries.items[at].key == key;
    return found ? index->entries.items[at].job : NULL;
}

/* A walk through all jobs would otherwise spend most of its time waiting for memory. Inlined by
 * force, since GCC drops a call to a function that only prefetches. */
static inline __attribute__((always_inline)) void prefetch(const struct job_index *index, size_t at)
{
    const char *job = at < index->entries.count ? (char *)index->entries.items[at].job : NULL;
    for (size_t offset = 0; job && offset < sizeof(struct job); offset += CACHE_LINE_SIZE)
        __builtin_prefetch(job + offset);
}

struct job *job_index_from(const struct job_index *index, int64_t *key)
{
    for (size_t at = position(index, *key); at < index->entries.count; at++) {
        if (index->entries.items[at].job) {
            prefetch(index, at + JOBS_AHEAD);
            *key = index->entries.items[at].key;
            return index->entries.items[at].job;
        }
    }
    return NULL;
}

void job_index_set(struct job_index *index, int64_t key, struct job *job)
{
    size_t at = position(index, key), kept = 0;
    assert(at < index->entries.count && index->entries.items[at].key == key);
    index->entries.items[at].job = job;
    if (job || ++index->gone <= index->entries.count / 2)
        return;
    vec_each(entry, &index->entries)
        if (entry->job)
            index->entries.items[kept++] = *entry;
    index->entries.count = kept;
    index->gone = 0;
}

/* Keys must rise, or else job_index_sort must follow. */
void job_remember(struct server *server, struct job *job)
{
    vec_push(&server->by_id->entries, (struct job_entry){job->id, job});
    vec_push(&server->by_rank->entries, (struct job_entry){job->rank, job});
}

void job_forget(struct server *server, struct job *job)
{
    job_index_set(server->by_id, job->id, NULL);
    job_index_set(server->by_rank, job->rank, NULL);
    job_free(server, job);
}

struct job *job_find(const struct server *server, int64_t id)
{
    return job_index_find(server->by_id, id);
}

struct run *run_find(const struct server *server, struct run_key key)
{
    const struct job *job = job_find(server, key.job);
    struct run *run = job ? job_run(job, key.index) : NULL;
    return run && run->number == key.run && run_is_active(run) ? run : NULL;
}

bool queue_has_jobs(const struct server *server, const char *name)
{
    for (const struct run *run = server->active_runs; run; run = run->next)
        if (text_equal(run->shape->queue, name))
            return true;
    each_job(job, server)
        vec_each(member, &job->members)
            if (!job->finished && member->state == MEMBER_IN_PLAY &&
                text_equal(member->shape->queue, name))
                return true;
    return false;
}

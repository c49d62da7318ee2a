#include "server/model/job_index.h"

#include <assert.h>
#include <sys/param.h>

#include "server/model/shape.h"

enum {
    BLOCK_ENTRIES = 256,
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

/* `outline` covers the job. */
static void describe(struct job_index *index, size_t at, uint64_t signature,
                     const struct outline *outline)
{
    if (at / BLOCK_ENTRIES == index->outlines.count)
        vec_push(&index->outlines, (struct outline){0});
    index->signatures.items[at] = signature;
    outline_widen(&index->outlines.items[at / BLOCK_ENTRIES], outline);
}

void job_index_sort(struct job_index *index)
{
    if (index->entries.count)
        qsort(index->entries.items, index->entries.count, sizeof(struct job_entry), compare_keys);
}

void job_index_free(struct job_index *index)
{
    vec_free(&index->entries);
    vec_free(&index->signatures);
    vec_free(&index->outlines);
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

struct job_search job_search_from(const struct job_index *index, const struct sieve *sieve,
                                  int64_t key, int64_t budget)
{
    return (struct job_search){index, sieve, position(index, key), budget};
}

/* The position of the next that passes in the block of `first`, or else `end`. */
static size_t sift_block(struct job_search *search, size_t first, size_t end)
{
    const struct sieve sieve = *search->sieve;
    const uint64_t *signatures = search->index->signatures.items;
    size_t at = first;
    search->budget -= (int64_t)sieve.cost;
    if (!sieve_passes_outline(search->sieve, &search->index->outlines.items[first / BLOCK_ENTRIES]))
        return end;
    while (at < end && !sieve_passes(&sieve, signatures[at]))
        at++;
    search->budget -= (int64_t)((at - first) * sieve.cost);
    return at;
}

struct job *job_search_next(struct job_search *search, int64_t *key)
{
    const struct job_index *index = search->index;
    while (search->at < index->entries.count && search->budget > 0) {
        size_t end = MIN((search->at / BLOCK_ENTRIES + 1) * BLOCK_ENTRIES, index->entries.count);
        search->at = sift_block(search, search->at, end);
        if (search->at < end) {
            prefetch(index, search->at + JOBS_AHEAD);
            *key = index->entries.items[search->at].key;
            return index->entries.items[search->at++].job;
        }
    }
    *key = search->at < index->entries.count ? index->entries.items[search->at].key : INT64_MAX;
    return NULL;
}

/* It reads no job. A new block's outline covers those that its entries came from. */
static void close_gaps(struct job_index *index)
{
    AUTO_FREE struct outline *before = index->outlines.items;
    size_t kept = 0, last_block = SIZE_MAX;
    index->outlines = (__typeof__(index->outlines)){0};
    for (size_t at = 0; at < index->entries.count; at++) {
        if (!index->entries.items[at].job)
            continue;
        index->entries.items[kept] = index->entries.items[at];
        index->signatures.items[kept] = index->signatures.items[at];
        if (kept % BLOCK_ENTRIES == 0 || at / BLOCK_ENTRIES != last_block)
            describe(index, kept, index->signatures.items[at], &before[at / BLOCK_ENTRIES]);
        last_block = at / BLOCK_ENTRIES;
        kept++;
    }
    index->entries.count = index->signatures.count = kept;
    index->gone = 0;
}

void job_index_set(struct job_index *index, int64_t key, struct job *job)
{
    size_t at = position(index, key);
    assert(at < index->entries.count && index->entries.items[at].key == key);
    index->entries.items[at].job = job;
    index->signatures.items[at] = 0;
    if (!job && ++index->gone > index->entries.count / 2)
        close_gaps(index);
}

static void append(struct job_index *index, int64_t key, struct job *job)
{
    vec_push(&index->entries, (struct job_entry){key, job});
    vec_push(&index->signatures, 0);
    describe(index, index->entries.count - 1, 0, &(struct outline){0});
}

/* Keys must rise, or else job_index_sort must follow. */
void job_remember(struct server *server, struct job *job)
{
    append(server->by_id, job->id, job);
    append(server->by_rank, job->rank, job);
}

static void redescribe(struct job_index *index, int64_t key, const struct outline *outline)
{
    size_t at = position(index, key);
    assert(at < index->entries.count && index->entries.items[at].key == key);
    describe(index, at, outline->signature, outline);
}

void job_index_on_event(struct server *server, const struct event *event)
{
    if (event->kind != EVENT_JOB_CHANGED && event->kind != EVENT_JOB_FINISHED)
        return;
    struct outline outline = job_outline(event->job);
    redescribe(server->by_id, event->job->id, &outline);
    redescribe(server->by_rank, event->job->rank, &outline);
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
    char *names[] = {(char *)name};
    AUTO_SIEVE struct sieve sieve = sieve_of_states(NULL);
    sieve_require(&sieve, &(struct condition){.column = COLUMN_QUEUE, .texts = {names, 1, 1}});
    struct job_search search = job_search_from(server->by_id, &sieve, 0, INT64_MAX);
    int64_t id = 0;
    for (const struct job *job; (job = job_search_next(&search, &id));)
        vec_each(member, &job->members)
            if (!job->finished && member->state == MEMBER_IN_PLAY &&
                text_equal(member->shape->queue, name))
                return true;
    return false;
}

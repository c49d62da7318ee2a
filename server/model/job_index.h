/* Jobs in the order of a number. New keys are the highest yet, so a sorted array serves, and a
 * listing can resume from a key whatever has come and gone since. */
#pragma once

#include "server/model/event.h"
#include "server/model/signature.h"

struct job_entry {
    int64_t key;
    struct job *job; /* NULL once it has gone */
};

struct job_index {
    VEC(struct job_entry) entries;
    signature_list signatures;    /* one for each entry; 0 once it has gone */
    VEC(struct outline) outlines; /* one for each block of entries */
    size_t gone;
};

/* Only before any job has had an event. */
void job_index_sort(struct job_index *index);
void job_index_free(struct job_index *index);

/* Keeps the signatures and the outlines of both indexes true. */
void job_index_on_event(struct server *server, const struct event *event);

/* A walk over the jobs that pass a sieve. None may be added or forgotten meanwhile. */
struct job_search {
    const struct job_index *index;
    const struct sieve *sieve;
    size_t at;
    int64_t budget; /* about one for each job that it passes over */
};

struct job_search job_search_from(const struct job_index *index, const struct sieve *sieve,
                                  int64_t key, int64_t budget);

/* The next job and its key. Once the budget is spent it gives NULL and the key to go on from, and
 * at the end NULL and INT64_MAX. */
struct job *job_search_next(struct job_search *search, int64_t *key);

/* The first job whose key is `*key` or more, which becomes its key. NULL if there is none. */
struct job *job_index_from(const struct job_index *index, int64_t *key);

/* The key must be there. A NULL job removes it. No search finds another until it is refreshed. */
void job_index_set(struct job_index *index, int64_t key, struct job *job);

/* Enters the job in the indexes. No search finds it until it is refreshed. */
void job_remember(struct server *server, struct job *job);

/* Takes the job out of the indexes, and frees it. */
void job_forget(struct server *server, struct job *job);

/* In memory, which a finished job also is for a moment. */
struct job *job_find(const struct server *server, int64_t id);

/* The active run that has this key, or NULL. */
struct run *run_find(const struct server *server, struct run_key key);

bool queue_has_jobs(const struct server *server, const char *name);

/* Declares `job`, each job in memory in turn. None may be added or forgotten meanwhile. */
#define each_job(job, server)                                                                      \
    vec_each(job##_entry, &(server)->by_id->entries)                                               \
        for (struct job * (job) = job##_entry->job; (job); (job) = NULL)

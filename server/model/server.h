/* The live state. The model is open to all. Every other part is known here only by its name, and
 * belongs to the file that defines its struct. */
#pragma once

#include <sys/types.h>

#include "common/base/hash_index.h"
#include "common/base/props.h"
#include "common/pbs/attribute.h"
#include "common/pbs/resource.h"
#include "server/model/timers.h"

struct event;

struct config {
    struct object *objects[KIND_JOB]; /* by kind and name, in the order of their creation */
    struct host *hosts;               /* by name, in the order of their creation */
    struct machine *machines;         /* by name */
    props served_queues;              /* by any vnode; emptied when that may have changed */
    resource_table resources;
    struct shape *admitted[1 << 13]; /* see shape_recall */
    int64_t edition;                 /* raised whenever those are forgotten */
    int64_t cluster_edition;         /* raised by each change to what could ever run */
    VEC(int64_t) node_sizes;         /* see server/limits/whole_nodes.c */
    int64_t node_sizes_at;           /* the edition of the cluster that they are of */
    unsigned hook_events;            /* that some hook waits for */
};

struct server {
    const char *name, *host;
    uid_t uid;
    bool personal;
    int64_t now_ms;
    const struct credentials *authority; /* NULL unless other hosts can reach it */
    const char *address;
    void (*dispatch)(struct server *server, const struct event *event); /* see emit */

    struct config config;
    struct job_index *by_id, *by_rank;
    struct run *active_runs;
    struct hash_index shapes, shapes_by_number;
    struct shape_cache *shape_caches;
    size_t shape_cache_count;
    int64_t shapes_made;
    struct reservation *reservations; /* by name */
    int64_t reservations_due_ms;
    size_t awaited_hosts; /* that have not reported since a restore */
    struct timers timers, node_timers;
    struct peer *scheduler, *checker; /* NULL while they are not running */

    struct slices *slices;
    struct journal *journal;
    struct contents *contents;
    struct outbox *outbox;
    struct requests *requests;
    struct limits *limits;
    struct readings *readings;
    struct accruals *accruals;
    struct fairshare *fairshare;
    struct budgets *budgets;
    struct known_price *prices;
    struct parse_cache *parse_cache;
    struct backlog *backlog;
    struct copy_line *copy_lines;
    struct depend_news *depend_news;
    struct backoff *backoff;
    struct preemptions *preemptions;
    struct problem_topic *problems;
    struct recent_exits *exits;
    struct feed *feed;
    struct metrics *metrics;
    struct estimates *estimates;
    struct liveness *liveness;
    struct after_restore *restore;
    struct mirror *mirror;
    struct forecast *forecast;
    struct never_runs *never_runs;
    struct hooks *hooks;

    VEC(int64_t) damaged_jobs;
    VEC(struct run_key) unordered;   /* starts that wait for their script or variables */
    int64_t failed_starts;           /* in a row, on any nodes */
    int64_t logins_doubted_until_ms; /* see server/agents/agent.c */
};

static inline int64_t server_now(const struct server *server)
{
    return server->now_ms / 1000;
}

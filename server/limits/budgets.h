/* Projects' budgets. A run reserves its cost as it gets its nodes, and settles as it ends, in the
 * commit that has its E or R record. A project's record holds what was spent. What is reserved is
 * stored only with the runs, and added up again as the server starts. */
#pragma once

#include "common/pbs/ledger.h"
#include "server/model/event.h"
#include "server/model/job_walk.h"

#define BUDGET_KEY "budget/"

struct project {
    struct ledger ledger;
    props users; /* each NAME or @GROUP, with an empty value */
    bool unsent;
    UT_hash_handle hh;
    char name[];
};

struct budgets {
    bool on;
    struct project *projects;
    int64_t due_ms; /* when a grant begins or ends */

    /* For server/sched/budget_news.h. */
    VEC(struct project *) unsent;
    strings reviewed; /* the projects whose jobs are to be offered anew */
    struct job_walk review;
};

/* Takes up the stored projects and the runs that are under way. */
void budgets_open(struct server *server);
void budgets_close(struct server *server);

/* NULL if it has neither grants nor users. */
struct project *project_find(const struct server *server, const char *name);
struct project *project_open(struct server *server, const char *name);

/* `project` may be NULL. */
bool project_admits(const struct project *project, const struct identity *user);
int64_t project_left(const struct server *server, const struct project *project);

/* Follows a change to its grants or its users. */
void project_changed(struct server *server, struct project *project, bool in_users);

/* Whether budgets are off, or its owner may use its project. */
bool budgets_admit_owner(const struct server *server, const struct job *job);

/* Once `due_ms` has come. */
void budgets_advance(struct server *server);

void budget_put_record(const struct server *server, const char *name, struct writer *out);
void budget_restore(struct server *server, const char *name, const wire_value *record);

void budgets_on_event(struct server *server, const struct event *event);

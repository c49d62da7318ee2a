#include "server/sched/budget_news.h"

#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "server/limits/budgets.h"
#include "server/sched/mirror.h"

static void send_budget(struct server *server, const struct project *project)
{
    if (server->scheduler && project->ledger.grants_made)
        PUT_MESSAGE(mirror_writer(server), budget_change,
                    {project->name, project_left(server, project)});
}

void mirror_budgets(struct server *server, bool all)
{
    struct budgets *budgets = server->budgets;
    vec_each(project, &budgets->unsent) {
        (*project)->unsent = false;
        send_budget(server, *project);
    }
    budgets->unsent.count = 0;
    table_each(project, all ? budgets->projects : NULL)
        send_budget(server, project);
}

static void offer_anew(struct server *server, struct job *job)
{
    slice_spend(server, (int64_t)job->members.count);
    mirror_job(server, job);
}

void mirror_review_projects(struct server *server)
{
    struct budgets *budgets = server->budgets;
    if (!budgets->reviewed.count || job_walk_is_under_way(&budgets->review))
        return;
    job_walk_narrow(&budgets->review, COLUMN_PROJECT, &budgets->reviewed);
    job_walk_begin(server, &budgets->review, offer_anew);
    strings_free(&budgets->reviewed);
}

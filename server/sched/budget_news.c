#include "server/sched/budget_news.h"

#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "server/limits/budgets.h"

static void send_budget(struct server *server, const struct project *project, writer_source writer)
{
    if (server->scheduler && project->ledger.grants_made)
        PUT_MESSAGE(writer(server), budget_change, {project->name, project_left(server, project)});
}

void mirror_budgets(struct server *server, bool all, writer_source writer)
{
    struct budgets *budgets = server->budgets;
    vec_each(project, &budgets->unsent) {
        (*project)->unsent = false;
        send_budget(server, *project, writer);
    }
    budgets->unsent.count = 0;
    table_each(project, all ? budgets->projects : NULL)
        send_budget(server, project, writer);
}

void mirror_review_projects(struct server *server, job_visit offer_anew)
{
    struct budgets *budgets = server->budgets;
    if (!budgets->reviewed.count || job_walk_is_under_way(&budgets->review))
        return;
    job_walk_narrow(&budgets->review, COLUMN_PROJECT, &budgets->reviewed);
    job_walk_begin(server, &budgets->review, offer_anew);
    strings_free(&budgets->reviewed);
}

/* What a limit says when it is in the way. The irregular wording of the phrases is PBS's. */
#include <ctype.h>

#include "common/pbs/credit.h"
#include "common/pbs/limiter.h"

static char *place_of(const struct limit_breach *breach, const char *server, const char *queue)
{
    return breach->queue ? xasprintf("%s %s", queue, breach->queue) : xstrdup(server);
}

static char *resource_phrase(const struct limit_breach *breach)
{
    const char *scope = limit_scope_name(breach->scope);
    AUTO_FREE char *place = place_of(breach, "complex", "queue");
    AUTO_FREE char *subject = place_of(breach, "Server", "Queue");
    if (breach->scope == LIMIT_OVERALL)
        return xasprintf("would exceed %slimit on resource %s in %s",
                         breach->kind == LIMIT_RUN ? "overall " : "", breach->resource, place);
    if (!breach->generic)
        return xasprintf("would exceed %s %s's limit on resource %s in %s", scope, breach->name,
                         breach->resource, place);
    if (breach->kind == LIMIT_RUN)
        return xasprintf("%s per-%s limit reached on resource %s", subject, scope,
                         breach->resource);
    return xasprintf("would exceed per-%s limit on resource %s in %s", scope, breach->resource,
                     place);
}

static char *queued_jobs_phrase(const struct limit_breach *breach)
{
    const char *scope = limit_scope_name(breach->scope);
    const char *state = breach->kind == LIMIT_THRESHOLD ? " in 'Q' state" : "";
    AUTO_FREE char *place = place_of(breach, "complex", "queue");
    if (breach->scope == LIMIT_OVERALL)
        return xasprintf("Maximum number of jobs%s already in %s", state, place);
    if (!breach->generic)
        return xasprintf("Maximum number of jobs%s for %s %s already in %s", state, scope,
                         breach->name, place);
    return xasprintf("would exceed %s's per-%s limit%s%s",
                     breach->queue ? "queue generic" : "complex", scope, *state ? " of jobs" : "",
                     state);
}

static char *running_jobs_phrase(const struct limit_breach *breach)
{
    const char *scope = limit_scope_name(breach->scope);
    AUTO_FREE char *place = place_of(breach, "server", "queue");
    AUTO_FREE char *subject = place_of(breach, "Server", "Queue");
    if (breach->scope == LIMIT_OVERALL)
        return xasprintf("%s job limit has been reached.", subject);
    if (!breach->generic)
        return xasprintf("%s job limit reached for %s %s", subject, scope, breach->name);
    return xasprintf("%c%s has reached %s running %slimit.", toupper((unsigned char)*scope),
                     scope + 1, place, breach->scope == LIMIT_USER ? "job " : "");
}

static char *pool_phrase(const struct limit_breach *breach)
{
    int64_t left = breach->limit > breach->used ? breach->limit - breach->used : 0;
    AUTO_FREE char *wanted = value_format(breach->type, breach->wanted);
    AUTO_FREE char *available = value_format(breach->type, left);
    AUTO_FREE char *total = value_format(breach->type, breach->limit);
    return xasprintf("Insufficient amount of %s resource: %s (R: %s A: %s T: %s)",
                     breach->queue ? "queue" : "server", breach->resource, wanted, available,
                     total);
}

static char *maximum_phrase(const struct limit_breach *breach)
{
    AUTO_FREE char *place = place_of(breach, "the server", "queue");
    AUTO_FREE char *wanted = value_format(breach->type, breach->wanted);
    AUTO_FREE char *limit = value_format(breach->type, breach->limit);
    return xasprintf("%s=%s is above the maximum of %s in %s", breach->resource, wanted, limit,
                     place);
}

char *limit_breach_phrase(const struct limit_breach *breach)
{
    if (breach->kind == LIMIT_POOL)
        return pool_phrase(breach);
    if (breach->kind == LIMIT_MAXIMUM)
        return maximum_phrase(breach);
    if (breach->kind == LIMIT_BUDGET)
        return xstrdup("the budget of its project has too little left");
    if (breach->resource)
        return resource_phrase(breach);
    return breach->kind == LIMIT_RUN ? running_jobs_phrase(breach) : queued_jobs_phrase(breach);
}

static char *budget_explanation(const struct limit_breach *breach)
{
    if (breach->wanted == UNPAYABLE || breach->limit < 0)
        return xasprintf("the budget of project %s cannot pay for this", breach->name);
    return xasprintf("the budget of project %s has %s left, and this needs %s", breach->name,
                     credit_format(breach->limit).text, credit_format(breach->wanted).text);
}

char *limit_breach_explain(const struct limit_breach *breach)
{
    static const char *const states[] = {
        [LIMIT_QUEUED] = "waiting or running",
        [LIMIT_THRESHOLD] = "waiting",
        [LIMIT_RUN] = "running",
        [LIMIT_POOL] = "running",
    };
    if (breach->kind == LIMIT_MAXIMUM)
        return maximum_phrase(breach);
    if (breach->kind == LIMIT_BUDGET)
        return budget_explanation(breach);
    AUTO_FREE char *limit = value_format(breach->type, breach->limit);
    AUTO_FREE char *used = value_format(breach->type, breach->used);
    AUTO_FREE char *wanted = value_format(breach->type, breach->wanted);
    bool everyone = breach->scope == LIMIT_OVERALL;
    struct buf text = {0};
    if (everyone)
        buf_add_text(&text, "all users together");
    else
        buf_printf(&text, "%s %s", limit_scope_name(breach->scope), breach->name);
    if (breach->resource)
        buf_printf(&text, " may have %s %s in %s jobs", limit, breach->resource,
                   states[breach->kind]);
    else
        buf_printf(&text, " may have %s job%s %s", limit, breach->limit == 1 ? "" : "s",
                   states[breach->kind]);
    if (breach->queue)
        buf_printf(&text, " in queue %s", breach->queue);
    buf_printf(&text, ", and %s %s%s", everyone ? "have" : "has", used,
               breach->reserved ? " with what is reserved" : "");
    if (breach->resource || breach->wanted > 1)
        buf_printf(&text, "; this asks for %s", wanted);
    return buf_take(&text);
}

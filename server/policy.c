#include "server/policy.h"

#include "server/state.h"

void policy_open(struct server *server)
{
    quota_rebuild(server);
}

void policy_free(struct server *server)
{
    quota_free(server);
    forecast_clear(&server->policy->forecast);
    free(server->policy);
}

void policy_configure(struct server *server, const struct object *object)
{
    quota_configure(server, object);
}

void policy_book(struct server *server, const struct run *run, int sign)
{
    quota_book(server, run, sign);
}

void policy_mirror(struct server *server)
{
    forecast_clear(&server->policy->forecast);
}

static bool take_if_due(const struct server *server, int64_t *due_ms)
{
    if (!*due_ms || *due_ms > server->now_ms)
        return false;
    *due_ms = 0;
    return true;
}

void policy_set_time(struct server *server)
{
    struct policy *policy = server->policy;
    if (take_if_due(server, &policy->forecast.wake_ms))
        server->mirror.unsynced = true;
    if (take_if_due(server, &policy->quota.route_ms))
        quota_route(server);
}

int64_t policy_wake_ms(const struct server *server, int64_t wake_ms)
{
    const struct policy *policy = server->policy;
    const int64_t due[] = {policy->forecast.wake_ms, policy->quota.route_ms};
    for (size_t i = 0; i < COUNT_OF(due); i++)
        if (due[i] && (!wake_ms || due[i] < wake_ms))
            wake_ms = due[i];
    return wake_ms;
}

#include "server/hooks/hooks.h"

#include "server/hooks/catalog.h"
#include "server/hooks/nodes.h"
#include "server/hooks/notices.h"
#include "server/hooks/pool.h"
#include "server/hooks/starts.h"
#include "server/hooks/state.h"
#include "server/model/problems.h"

void hooks_changed(struct server *server)
{
    unsigned before = server->config.hook_events;
    server->config.hook_events = 0;
    server->hooks->generation++;
    each_object(hook, server, KIND_HOOK)
        server->config.hook_events |= hook_events(hook);
    problems_clear_topic(server, HOOKS_TOPIC);
    hook_clocks_set(server);
    hooks_tell_agents(server);
    if (before & (HOOK_RUNJOB | HOOKS_OF_RUNS))
        members_end_backoff(server);
}

void hooks_on_event(struct server *server, const struct event *event)
{
    switch (event->kind) {
    case EVENT_JOB_SUBMITTED:
        hooks_notify(server, HOOK_POSTQUEUEJOB, event->job, NULL);
        break;
    case EVENT_JOB_FINISHED:
    case EVENT_SUBJOB_FINISHED:
        hooks_notify(server, HOOK_JOBOBIT, event->job, event->run);
        break;
    case EVENT_RUN_SENDING:
        hooks_vet_start(server, event->run);
        break;
    case EVENT_HOST_CONNECTED:
        hooks_greet_agent(server, event->host, event->message);
        break;
    case EVENT_HOST_REPORTED:
        hooks_take_reports(server, event->host, event->message);
        break;
    case EVENT_HOOKS_CHANGED:
        hooks_changed(server);
        break;
    default:
        break;
    }
}

#include "server/hooks/nodes.h"

#include "common/base/log.h"
#include "common/proto/agent.h"
#include "common/proto/hooks.h"
#include "server/hooks/catalog.h"
#include "server/hooks/state.h"
#include "server/jobs/delete.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/node_backoff.h"
#include "server/jobs/retries.h"
#include "server/model/config.h"
#include "server/model/job_index.h"
#include "server/model/problems.h"
#include "server/report/usage.h"

#define AVAILABLE "resources_available"
#define BROKEN_TOPIC "node hook"

enum {
    /* Beyond the alarms, for a worker to start and to be killed. */
    STARTUP_SLACK_MS = 10000,
};

static void send_hooks(struct server *server, struct peer *agent)
{
    const struct buf *frame = &server->hooks->for_agents.buf;
    buf_add(&peer_writer(server, agent)->buf, frame->data, frame->size);
}

void hooks_tell_agents(struct server *server)
{
    struct writer *sent = &server->hooks->for_agents, out = {0};
    if (server->config.hook_events & HOOKS_OF_NODES)
        put_hooks(server, HOOKS_OF_NODES, &out);
    else
        PUT_MESSAGE(&out, hooks_message, {});
    bool same = out.buf.size == sent->buf.size &&
                memcmp(out.buf.data, buf_text(&sent->buf), out.buf.size) == 0;
    writer_free(sent);
    *sent = out;
    if (!same)
        problems_clear_topic(server, BROKEN_TOPIC);
    table_each(host, server->config.hosts)
        if (!same && host->agent)
            send_hooks(server, host->agent);
}

void hooks_greet_agent(struct server *server, struct host *host, const wire_value *hello)
{
    send_hooks(server, host->agent);
    if (!READ(agent_hello, hello).starting || !(server->config.hook_events & HOOK_EXECHOST_STARTUP))
        return;
    int64_t until_ms = server->now_ms + STARTUP_SLACK_MS;
    each_object(hook, server, KIND_HOOK)
        if (hook_events(hook) & HOOK_EXECHOST_STARTUP)
            until_ms += 1000 * value_amount(TYPE_LONG, object_value(hook, "alarm"));
    vec_each(vnode, &host->vnodes)
        vnode_back_off(server, *vnode, until_ms);
}

/* The canonical value, which the caller frees, or NULL if hooks may not set that. */
static char *node_value(const struct server *server, const char *name, const char *text)
{
    const char *offered = prop_name_in(&(struct prop){name, text}, AVAILABLE);
    const struct resource *resource =
        offered ? resource_find(&server->config.resources, offered) : NULL;
    int64_t amount = 0;
    struct error err;
    if (text_equal(name, "state"))
        return xstrdup(text_equal(text, "offline") ? "True" : "");
    if (text_equal(name, "sharing"))
        return xstrdup(*text ? node_sharing_canonical(text) : "");
    if (text_equal(name, "comment") || (resource && !*text))
        return xstrdup(text);
    return resource && resource_parse_value(resource, AVAILABLE, text, &amount, &err)
               ? value_canonical(resource->type, text)
               : NULL;
}

static void set_on_vnode(struct server *server, struct vnode *vnode, const char *name,
                         const char *value)
{
    if (text_equal(props_get(&vnode->object.attributes, name), value))
        return;
    bool of_state = text_equal(name, HOOK_OFFLINE) || text_equal(name, FAILED_HOOKS);
    if (of_state)
        log_line("a hook sets node %s %s", vnode->object.name, value ? "offline" : "free");
    else if (text_equal(name, HOOK_COMMENT) && value)
        log_sparingly("a hook sets the comment of node %s to \"%s\"", vnode->object.name, value);
    props_set(&vnode->object.attributes, name, value);
    object_changed(server, &vnode->object);
    if (of_state && !value)
        backoff_end(server, vnode);
}

static void take_change(struct server *server, struct vnode *vnode, const char *name,
                        const char *text)
{
    AUTO_FREE char *value = text ? node_value(server, name, text) : NULL;
    const char *own = text_equal(name, "state")     ? HOOK_OFFLINE
                      : text_equal(name, "comment") ? HOOK_COMMENT
                                                    : name;
    if (value)
        set_on_vnode(server, vnode, own, *value ? value : NULL);
    else
        log_line("a hook gave node %s a bad value for %s", vnode->object.name, name);
}

void vnode_take_changes(struct server *server, struct vnode *vnode, const wire_value *changes)
{
    wire_each(pair, as_map(changes))
        take_change(server, vnode, wire_key(pair), as_str(&pair->val));
}

static void take_own_changes(struct server *server, struct vnode *vnode, const wire_value *changes)
{
    wire_each(pair, as_map(changes)) {
        if (host_may_report(vnode->host, wire_key(pair)))
            take_change(server, vnode, wire_key(pair), as_str(&pair->val));
        else
            log_line("a hook on joined host %s may not set its %s", vnode->object.name,
                     wire_key(pair));
    }
}

static void follow_fail_action(struct server *server, struct vnode *vnode, const char *name,
                               bool broken)
{
    const struct object *hook = name ? object_find(server, KIND_HOOK, name) : NULL;
    if (!hook || !strstr(object_value(hook, "fail_action"), broken ? FAIL_OFFLINE : FAIL_RECOVER))
        return;
    AUTO_FREE char *failed = list_edit(object_value(&vnode->object, FAILED_HOOKS), name, broken);
    set_on_vnode(server, vnode, FAILED_HOOKS, *failed ? failed : NULL);
}

static void take_usage(struct server *server, struct run *run, const wire_value *used)
{
    wire_each(pair, as_map(used)) {
        const struct resource *resource = resource_find(&server->config.resources, wire_key(pair));
        AUTO_FREE char *value = resource && as_str(&pair->val)
                                    ? value_canonical(resource->type, as_str(&pair->val))
                                    : NULL;
        bool fits =
            resource && (!value || strlen(value) < USAGE_TEXT_SIZE) &&
            (run->measured.count < MAX_MEASURED || props_get(&run->measured, resource->name));
        if (fits)
            props_set(&run->measured, resource->name, value && *value ? value : NULL);
        else
            log_line("there is no room for a hook's resources_used.%s", wire_key(pair));
    }
}

/* With `failed`, the message says that the run did not start, which is dealt with as such. */
static void take_run_report(struct server *server, struct host *host, struct run_report report,
                            bool failed)
{
    struct run *run = run_find(server, report.key);
    if (!run || (run_first_host(server, run) != host && !run_host_find(run, host->name)))
        return;
    struct job *job = run->job;
    AUTO_FREE char *by = xasprintf("hook@%s", host->name);
    if (run_first_host(server, run) == host)
        take_usage(server, run, report.used);
    if (text_equal(report.action, "rerun") && run->action == ACTION_NONE && !failed) {
        run_turn_away(server, run, "a hook on its node asked for another run");
        run_stop(server, run, ACTION_RERUN, by, false);
    } else if (text_equal(report.action, "delete") && job->array) {
        subjob_delete(server, job, run->index, by, false);
        job_refresh(server, job);
    } else if (text_equal(report.action, "delete")) {
        job_delete(server, job, by, false);
    }
}

/* By the kind of message too, since a hook may pass at a job's start and fail at each end. The
 * hook "" is a worker that was lost. */
static void note_verdict(struct server *server, const struct host *host, const wire_value *message,
                         const char *hook, bool broken)
{
    const char *name = host->name;
    AUTO_FREE char *subject = xasprintf("%s %s %s", name, get_text(message, "op"), hook);
    if (!broken) {
        problem_clear(server, BROKEN_TOPIC, subject);
        return;
    }
    AUTO_FREE char *which = *hook ? xasprintf("Hook '%.64s'", hook) : xstrdup("The hooks' worker");
    log_sparingly("%s failed on node %s", which, name);
    problem_report(server, BROKEN_TOPIC, subject, PROBLEM_HOUR,
                   "%s failed on node %s. That node's log says how", which, name);
}

static void take_report(struct server *server, struct host *host, const wire_value *message,
                        struct hook_report report)
{
    struct vnode *own = host->vnodes.items[0];
    note_verdict(server, host, message, "", false);
    wire_each(name, as_list(report.passed)) {
        note_verdict(server, host, message, as_str(name), false);
        follow_fail_action(server, own, as_str(name), false);
    }
    take_own_changes(server, own, report.node);
    follow_fail_action(server, own, report.broken, true);
    wire_each(run, as_list(report.runs))
        take_run_report(server, host, READ(run_report, run),
                        READ(failed_report, message).cause != NULL);
}

void hooks_take_reports(struct server *server, struct host *host, const wire_value *message)
{
    struct error err;
    if (!schema_check(SCHEMA(reports_message), message, &err)) {
        log_sparingly("ignoring what the hooks on %s ask: %s", host->name, err.text);
        return;
    }
    struct reports_message said = READ(reports_message, message);
    wire_each(report, as_list(said.hook_reports))
        take_report(server, host, message, READ(hook_report, report));
    /* Last, since a failure outweighs the same hook's success at another event. */
    wire_each(report, as_list(said.hook_reports)) {
        const char *hook = READ(hook_report, report).broken;
        if (hook && (!*hook || object_find(server, KIND_HOOK, hook)))
            note_verdict(server, host, message, hook, true);
    }
    if (said.started_up)
        vec_each(vnode, &host->vnodes)
            vnode_back_off(server, *vnode, 0);
}

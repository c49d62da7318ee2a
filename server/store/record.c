#include "server/store/record.h"

#include <inttypes.h>

#include "common/base/intern.h"
#include "common/pbs/wait_clocks.h"
#include "server/model/bill.h"
#include "server/model/config.h"
#include "server/model/preemption.h"
#include "server/model/program.h"
#include "server/model/recovery.h"
#include "server/model/vnode.h"
#include "server/store/fields.h"
#include "server/store/job_lists.h"

static const struct field job_fields[] = {
    FIELD(job, "rank", rank),
    FIELD(job, "holds", holds),
    FIELD(job, "uid", owner.uid),
    FIELD(job, "user", owner.user),
    FIELD(job, "group", owner.group),
    FIELD(job, "groups", owner.groups),
    FIELD(job, "host", owner.host),
    FIELD(job, "winner", winner),
    FIELD(job, "created", created),
    FIELD(job, "queued", queued),
    FIELD(job, "modified", modified),
    FIELD(job, "eligible_ms", eligible_ms),
    FIELD(job, "ending", ending),
    FIELD(job, "deleted_by", deleted_by),
    FIELD(job, "finished", finished),
    FIELD(job, "exit_status", exit_status),
    FIELD(job, "erased", erased),
    FIELD(job, "first_order_ms", first_order_ms),
    FIELD(job, "home", home),
    FIELD(job, "started_as", started_as),
    {0},
};

static const struct field accrual_fields[] = {
    FIELD(accrual, "clock", clock),
    FIELD(accrual, "seconds", seconds),
    FIELD(accrual, "reading", reading),
    {0},
};

static const struct field member_fields[] = {
    FIELD(member, "fate", state),
    FIELD(member, "ran", ran),
    FIELD(member, "on", on),
    FIELD(member, "copy_of", copy_of),
    FIELD(member, "aim", aim),
    FIELD(member, "after", after),
    FIELD(member, "name", name),
    FIELD(member, "directory", directory),
    FIELD(member, "own_walltime", own_walltime),
    FIELD(member, "rank", rank),
    FIELD(member, "paused", paused),
    FIELD(member, "uncounted", uncounted),
    FIELD(member, "under_threshold", under_threshold),
    FIELD(member, "last_reason", last_reason),
    {0},
};

static const struct field run_fields[] = {
    FIELD(run, "number", number),
    FIELD(run, "failed_starts", failed_starts),
    FIELD(run, "state", state),
    FIELD(run, "wish", action),
    FIELD(run, "member", member),
    FIELD(run, "boot_id", boot_id),
    FIELD(run, "ever_ran", ever_ran),
    FIELD(run, "forced", forced),
    FIELD(run, "maintenance", maintenance),
    FIELD(run, "delivered", delivered),
    FIELD(run, "started", started),
    FIELD(run, "ended", ended),
    FIELD(run, "eligible_time", eligible_time),
    FIELD(run, "session", session),
    FIELD(run, "exit_status", exit_status),
    FIELD(run, "cput", usage.cput),
    FIELD(run, "walltime", usage.walltime),
    FIELD(run, "mem", usage.mem),
    FIELD(run, "vmem", usage.vmem),
    FIELD(run, "cpupercent", usage.cpupercent),
    FIELD(run, "jobdir", jobdir),
    FIELD(run, "home", home),
    FIELD(run, "deleted_by", deleted_by),
    FIELD(run, "exceeded", exceeded),
    FIELD(run, "note", note),
    FIELD(run, "vetted", vetted),
    FIELD(run, "holds", holds),
    FIELD(run, "held_while_starting", held_while_starting),
    FIELD(run, "hold_comment", hold_comment),
    {0},
};

static const struct field run_hosts_fields[] = {
    FIELD(run_hosts, "secret", secret),     FIELD(run_hosts, "tag", tag),
    FIELD(run_hosts, "launched", launched), FIELD(run_hosts, "outcome", outcome),
    FIELD(run_hosts, "failure", failure),   FIELD(run_hosts, "exit_status", exit_status),
    FIELD(run_hosts, "exceeded", exceeded), FIELD(run_hosts, "why", why),
    FIELD(run_hosts, "doubted", doubted),   {0},
};

static const struct field run_host_fields[] = {
    FIELD(run_host, "boot_id", boot_id),
    FIELD(run_host, "state", state),
    FIELD(run_host, "cput", usage.cput),
    FIELD(run_host, "mem", usage.mem),
    FIELD(run_host, "vmem", usage.vmem),
    FIELD(run_host, "cpupercent", usage.cpupercent),
    {0},
};

static const struct field preemption_fields[] = {
    FIELD(preemption, "method", method),
    FIELD(preemption, "under_way", under_way),
    FIELD(preemption, "time", time),
    FIELD(preemption, "rank", rank),
    FIELD(preemption, "for_job", for_job),
    FIELD(preemption, "for_id", for_id),
    FIELD(preemption, "requeues", requeues),
    FIELD(preemption, "displaced", displaced),
    FIELD(preemption, "suspensions", suspensions),
    FIELD(preemption, "suspended_at", suspended_at),
    FIELD(preemption, "paused", paused),
    FIELD(preemption, "released", released),
    FIELD(preemption, "resumes", resumes),
    {0},
};

static const struct field kept_place_fields[] = {
    FIELD(kept_place, "told", told),
    FIELD(kept_place, "forced", forced),
    {0},
};

static const struct field recovery_fields[] = {
    FIELD(recovery, "failed_hosts", failed_hosts),
    FIELD(recovery, "ordinary_only", ordinary_only),
    {0},
};

static const struct field earlier_run_fields[] = {
    FIELD(earlier_run, "number", number),
    FIELD(earlier_run, "exit_status", exit_status),
    FIELD(earlier_run, "cause", cause),
    FIELD(earlier_run, "member", member),
    FIELD(earlier_run, "next", next),
    FIELD(earlier_run, "retried", retried),
    {0},
};

static void put_recovery(struct writer *out, const struct recovery *recovery)
{
    put_map(out, "recovery");
    put_fields(out, recovery_fields, recovery);
    put_list(out, "runs");
    vec_each(earlier, &recovery->runs) {
        put_map(out, NULL);
        put_fields(out, earlier_run_fields, earlier);
        put_end(out);
    }
    put_end(out);
    put_end(out);
}

static void get_recovery(const wire_value *map, struct recovery *recovery)
{
    get_fields(map, recovery_fields, recovery);
    wire_each(item, get_list(map, "runs")) {
        struct earlier_run earlier = {0};
        get_fields(item, earlier_run_fields, &earlier);
        vec_push(&recovery->runs, earlier);
    }
}

/* Of its victims only the keys are needed, once they have been told to stop. */
static void put_preemption(struct writer *out, const struct run *run)
{
    if (run->preemption) {
        put_map(out, "preemption");
        put_fields(out, preemption_fields, run->preemption);
        put_end(out);
    }
    if (!run->kept)
        return;
    put_map(out, "kept_place");
    put_fields(out, kept_place_fields, run->kept);
    put_list(out, "victims");
    vec_each(victim, &run->kept->victims)
        PUT_PART(out, NULL, run_key, victim->key);
    put_end(out);
    put_end(out);
}

static void get_preemption(const wire_value *map, struct run *run)
{
    if (get(map, "preemption"))
        get_fields(get(map, "preemption"), preemption_fields, preemption_of(run));
    if (run->state != RUN_PREEMPTING)
        return;
    run->kept = NEW(struct kept_place);
    get_fields(get(map, "kept_place"), kept_place_fields, run->kept);
    wire_each(key, get_list(get(map, "kept_place"), "victims"))
        vec_push(&run->kept->victims, (struct victim_run){.key = READ(run_key, key)});
}

static void put_run_hosts(struct writer *out, const struct run *run)
{
    put_map(out, "parts");
    put_fields(out, run_hosts_fields, run->hosts);
    put_map(out, "nodes");
    each_run_host(part, run) {
        put_map(out, part->name);
        put_fields(out, run_host_fields, part);
        put_end(out);
    }
    put_end(out);
    put_end(out);
}

static void get_run_hosts(const wire_value *map, struct run *run)
{
    run->hosts = NEW(struct run_hosts);
    get_fields(map, run_hosts_fields, run->hosts);
    wire_each(pair, get_map(map, "nodes"))
        get_fields(&pair->val, run_host_fields, run_host_add(run->hosts, wire_key(pair)));
    /* A host has the name of its one vnode. */
    vec_each(site, &run->sites)
        site->vacated = run_host_find(run, site->vnode)->state == HOST_ENDED;
}

static void put_run(struct writer *out, const char *key, const struct run *run)
{
    put_map(out, key);
    put_fields(out, run_fields, run);
    put_shape(out, run->shape);
    put_bill(out, run->bill);
    put_span(out, "output_span", run->output_span);
    put_span(out, "error_span", run->error_span);
    if (run->hosts)
        put_run_hosts(out, run);
    put_preemption(out, run);
    if (run->recovery)
        put_recovery(out, run->recovery);
    if (run->measured.count)
        put_props(out, "measured", &run->measured);
    put_list(out, "sites");
    vec_each(site, &run->sites) {
        put_str(out, NULL, site->vnode);
        put_int(out, NULL, (int64_t)site->slot);
    }
    put_end(out);
    put_end(out);
}

static struct run *as_run(struct server *server, const wire_value *map, int64_t index)
{
    struct run *run = NEW(struct run);
    wire_list sites = get_list(map, "sites");
    run->index = index;
    get_fields(map, run_fields, run);
    run->output_span = READ(output_span, get(map, "output_span"));
    run->error_span = READ(output_span, get(map, "error_span"));
    run->measured = as_props(get(map, "measured"));
    run->shape = get_shape(server, map);
    run->bill = get_bill(map);
    get_preemption(map, run);
    if (get(map, "recovery"))
        get_recovery(get(map, "recovery"), recovery_of(run));
    for (size_t i = 0; i + 1 < sites.size; i += 2)
        vec_push(&run->sites, (struct site){intern(as_str(&sites.ptr[i])),
                                            (size_t)as_int(&sites.ptr[i + 1], 0), false});
    if (get(map, "parts"))
        get_run_hosts(get(map, "parts"), run);
    return run;
}

static void put_content(struct writer *out, const char *key, const struct content_ref *ref,
                        struct buf *hashes)
{
    if (ref->size == 0)
        return;
    put_map(out, key);
    put_bytes(out, "hash", ref->hash, sizeof ref->hash);
    put_int(out, "size", (int64_t)ref->size);
    put_end(out);
    buf_add(hashes, ref->hash, sizeof ref->hash);
}

static struct content_ref as_content(const wire_value *map)
{
    struct content_ref ref = {0};
    struct bytes hash = get_bytes(map, "hash");
    if (hash.size == sizeof ref.hash) {
        memcpy(ref.hash, hash.data, hash.size);
        ref.size = (size_t)get_int(map, "size", 0);
    }
    return ref;
}

/* Left out are a program that is that of the member before, a `since` that is the job's creation,
 * and a first queue that is the present one. */
static void put_members(struct writer *out, const struct job *job, struct buf *hashes)
{
    const struct program *previous = NULL;
    put_list(out, "members");
    vec_each(member, &job->members) {
        put_map(out, NULL);
        put_fields(out, member_fields, member);
        put_shape(out, member->shape);
        if (member->since != job->created)
            put_int(out, "since", member->since);
        if (member->first_queue != member->shape->queue)
            put_str(out, "first_queue", member->first_queue);
        if (member->program != previous) {
            put_content(out, "script", &member->program->script, hashes);
            put_content(out, "variables", &member->program->variables, hashes);
            put_content(out, "common_variables", &member->program->common_variables, hashes);
            put_content(out, "command", &member->program->command, hashes);
        }
        previous = member->program;
        put_end(out);
    }
    put_end(out);
}

static bool get_members(struct server *server, const wire_value *record, struct job *job)
{
    struct program *program = NULL;
    wire_list members = get_list(record, "members");
    job_expect_members(job, members.size);
    wire_each(map, members) {
        struct member member = {.shape = get_shape(server, map)};
        if (!member.shape)
            return false;
        if (!program || get(map, "command")) {
            program = NEW(struct program);
            program->script = as_content(get(map, "script"));
            program->variables = as_content(get(map, "variables"));
            program->common_variables = as_content(get(map, "common_variables"));
            program->command = as_content(get(map, "command"));
        }
        member.program = program_hold(program);
        get_fields(map, member_fields, &member);
        const char *first_queue = get_str(map, "first_queue");
        member.first_queue = intern(first_queue ? first_queue : member.shape->queue);
        member.since = get_int(map, "since", job->created);
        job_add_member(job, member);
    }
    return job->members.count > 0;
}

static void put_accrual(struct writer *out, const struct accrual *accrual)
{
    if (!accrual)
        return;
    put_map(out, "accrual");
    put_fields(out, accrual_fields, accrual);
    put_end(out);
}

static struct accrual *as_accrual(const wire_value *map)
{
    if (!map)
        return NULL;
    struct accrual *accrual = NEW(struct accrual);
    get_fields(map, accrual_fields, accrual);
    return accrual;
}

struct row job_row(const struct job *job, struct writer *scratch)
{
    AUTO_BUF struct buf hashes = {0};
    writer_clear(scratch);
    put_map(scratch, NULL);
    put_fields(scratch, job_fields, job);
    put_accrual(scratch, job->accrual);
    put_job_lists(scratch, job);
    put_members(scratch, job, &hashes);
    if (!job->array && job->runs)
        put_run(scratch, "run", job->runs);
    put_end(scratch);
    return (struct row){{job->id, job->finished},
                        {blob_copy((struct bytes){job->owner.user, strlen(job->owner.user)}),
                         blob_copy((struct bytes){hashes.data, hashes.size}),
                         blob_copy(writer_bytes(scratch))}};
}

struct job *job_decode(struct server *server, int64_t id, struct bytes record, struct error *err)
{
    AUTO_MESSAGE struct message *message = message_decode(record.data, record.size, err);
    const wire_value *map = message ? message->body : NULL;
    struct job *job = NEW(struct job);
    job->id = id;
    get_fields(map, job_fields, job);
    job->accrual = as_accrual(get(map, "accrual"));
    job->state = job->finished ? JOB_FINISHED : JOB_NEW;
    if (get(map, "run"))
        job_add_run(job, as_run(server, get(map, "run"), INDEX_NONE));
    bool whole = job->owner.user && (!run_is_active(job->runs) || job->runs->shape);
    if (whole && get_job_lists(map, job) && get_members(server, map, job))
        return job;
    error_set(err, E_SYSTEM, "", "the record of job %" PRId64 " is damaged", id);
    job_free(server, job);
    return NULL;
}

struct row subjob_row(const struct run *run, struct writer *scratch)
{
    writer_clear(scratch);
    put_run(scratch, NULL, run);
    return (struct row){{run->job->id, run->index, run->state == RUN_ENDED ? run->ended : 0},
                        {blob_copy(writer_bytes(scratch))}};
}

struct run *subjob_decode(struct server *server, int64_t index, struct bytes record,
                          struct error *err)
{
    AUTO_MESSAGE struct message *message = message_decode(record.data, record.size, err);
    return message && get(message->body, "sites") ? as_run(server, message->body, index) : NULL;
}

/* Splits KIND/NAME. NULL if it is not one. */
static const char *parse_key(const char *key, enum object_kind *kind)
{
    size_t size = strcspn(key, "/");
    AUTO_FREE char *kind_name = xmemdup(key, size);
    return key[size] && object_kind_parse(kind_name, kind) && *kind != KIND_JOB ? key + size + 1
                                                                                : NULL;
}

static void put_host(struct writer *out, const struct host *host)
{
    put_bool(out, "awaited", host->restore.awaited);
    put_list(out, "strays");
    vec_each(key, &host->restore.strays)
        PUT_PART(out, NULL, run_key, *key);
    put_end(out);
    put_props(out, "reported", &host->reported);
    put_props(out, "trust", &host->trust);
    put_int(out, "lease", host->liveness.lease);
    put_bool(out, "hooks_apart", true);
}

static void get_host(const wire_value *record, struct host *host)
{
    host->restore.awaited = get_bool(record, "awaited");
    wire_each(key, get_list(record, "strays"))
        vec_push(&host->restore.strays, READ(run_key, key));
    host->reported = as_props(get(record, "reported"));
    host->trust = as_props(get(record, "trust"));
    host->liveness.lease = get_int(record, "lease", 0);
}

void object_put_record(const struct server *server, const char *key, struct writer *out)
{
    enum object_kind kind = KIND_SERVER;
    const char *name = parse_key(key, &kind);
    const struct object *object = name ? object_find(server, kind, name) : NULL;
    if (!object || !text_equal(object->name, name))
        return;
    put_map(out, NULL);
    put_props(out, "attributes", &object->attributes);
    if (kind == KIND_NODE)
        put_host(out, ((const struct vnode *)object)->host);
    put_end(out);
}

bool object_restore(struct server *server, const char *key, const wire_value *record)
{
    enum object_kind kind = KIND_SERVER;
    const char *name = parse_key(key, &kind);
    if (!name)
        return false;
    props attributes = as_props(get(record, "attributes"));
    if (kind == KIND_NODE && !get_bool(record, "hooks_apart"))
        node_separate_offline(&attributes);
    struct object *object = object_put(server, kind, name, &attributes);
    if (kind == KIND_NODE)
        get_host(record, ((struct vnode *)object)->host);
    return true;
}

#define HEALTH_OPENING "health check: " /* of hooks/examples/node_health.py */

void node_separate_offline(props *attributes)
{
    const char *comment = props_get(attributes, "comment");
    if (!comment || !props_get(attributes, "state"))
        return;
    if (text_starts_with(comment, FAILED_OPENING)) {
        const char *name = comment + strlen(FAILED_OPENING);
        AUTO_FREE char *hook = xmemdup(name, strcspn(name, "'"));
        props_set(attributes, FAILED_HOOKS, hook);
    } else if (text_starts_with(comment, HEALTH_OPENING)) {
        props_set(attributes, HOOK_OFFLINE, "True");
        props_set(attributes, HOOK_COMMENT, comment);
    } else {
        return;
    }
    props_set(attributes, "state", NULL);
    props_set(attributes, "comment", NULL);
}

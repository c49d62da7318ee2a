#include "mom/shepherd/run.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/proto/protocol.h"
#include "mom/contain/containment.h"
#include "mom/files/disk.h"
#include "mom/record.h"
#include "mom/shepherd/supervisor.h"
#include "mom/shepherd/take_over.h"

#define DIED_EARLY "its shepherd died before it started"

enum {
    COOKIE_BYTES = 16,
};

struct run {
    struct ev_loop *loop;
    struct record record;
    struct job job;
    struct agent_link *link;
    struct run_state *state;
};

static void refuse(struct run *self, const char *cause, const char *text)
{
    AUTO_WRITER struct writer out = {0};
    log_line("job %s did not start: %s", self->job.order->id, text);
    PUT_MESSAGE(&out, failed_report, {self->job.order->key, .cause = cause, .text = text});
    agent_link_report_outcome(self->link, &out);
}

/* What had to be looked up is passed to the agent, for the runs that follow. */
static bool find_owner(struct run *self, const char *group, struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    if (self->record.frames[FRAME_OWNER]) {
        self->job.owner = owner_recall(&self->record.owner);
        return true;
    }
    if (!owner_find(&self->job.owner, self->job.order->owner, group, err))
        return false;
    put_owner(&out, &self->job.owner, group);
    agent_link_send(self->link, &out);
    return true;
}

static bool record_beginning(const struct run *self, const struct run_begun *begun,
                             struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    BEGIN_MESSAGE(&out, run_begun, *begun);
    put_cgroup(&out, KEY(run_begun, cgroup), &self->job.containment->cgroup);
    frame_end(&out);
    return agent_link_record(self->link, &out) || fail_errno(err, "cannot write the run's record");
}

static void start(struct run *self)
{
    /* The parts of a run share a secret and a tag, but each has a cookie of its own. */
    const char *shared_tag = self->job.order->tag;
    AUTO_FREE char *own = text_random_hex(COOKIE_BYTES);
    AUTO_FREE char *cookie = xasprintf("%s%s", or_empty(self->job.order->secret), own);
    AUTO_FREE char *tag = shared_tag ? xstrdup(shared_tag) : text_random_hex(TAG_BYTES);
    struct run_begun begun = {cookie, tag, .short_tmpdir = true};
    struct error err;
    self->job.containment = containment_plan(self->job.order, self->job.node);
    if (!find_owner(self, self->job.order->group, &err) ||
        !owner_check_rank(&self->job.owner, self->job.order->system, &err)) {
        refuse(self, "owner", err.text);
    } else if (!record_beginning(self, &begun, &err) ||
               !containment_set_up(self->job.containment, &err)) {
        containment_release(self->job.containment);
        refuse(self, "node", err.text);
    } else {
        job_plan(&self->job, &begun);
        self->state = supervisor_create(self->loop, &self->job, self->link);
        supervisor_launch(self->state);
    }
}

static void remove_tmpdir(const struct record *record)
{
    struct job job = {.pbs_home = "", .node = "", .order = &record->order};
    struct error err;
    pid_t child = fork();
    if (child > 0)
        waitpid(child, NULL, 0);
    if (child != 0)
        return;
    if (owner_find(&job.owner, record->order.owner, "", &err) && owner_become(&job.owner, &err) &&
        chdir("/") == 0) {
        job_plan(&job, &record->begun);
        remove_tree(job.tmpdir);
    }
    _exit(0);
}

static void sweep_run(const char *node, struct run_key key)
{
    AUTO_RECORD struct record record = {0};
    AUTO_CLOSE int fd = record_claim(key);
    if (fd < 0 || !record_read(fd, &record) || !record.frames[FRAME_ORDER] ||
        !record.frames[FRAME_BEGUN])
        return;
    struct containment *left = containment_recall(&record.order, node, record.begun.cgroup);
    containment_release(left);
    containment_free(left);
    remove_tmpdir(&record);
}

void sweep_abandoned_runs(const char *node)
{
    run_keys keys = {0};
    records_list(&keys);
    vec_each(key, &keys)
        sweep_run(node, *key);
    vec_free(&keys);
}

/* The node file is made after the begin hooks, and before the owner's first process. */
static bool was_never_launched(const struct run *self)
{
    return !self->record.frames[FRAME_STARTED] && !self->record.frames[FRAME_PROGRESS] &&
           self->job.node_file && access(self->job.node_file, F_OK) != 0 && errno == ENOENT;
}

static void take_over(struct run *self)
{
    const struct record *record = &self->record;
    AUTO_FREE char *boot_id = read_boot_id();
    struct error err;
    /* After a power cut, a record may lack what was written last. */
    bool same_boot = text_equal(record->header.boot_id, boot_id);
    if (same_boot && !record->frames[FRAME_BEGUN]) {
        refuse(self, "node", DIED_EARLY);
        return;
    }
    self->job.containment =
        containment_recall(self->job.order, self->job.node, record->begun.cgroup);
    if (!find_owner(self, self->job.order->group, &err)) {
        owner_free(&self->job.owner);
        if (!find_owner(self, "", &err)) {
            containment_release(self->job.containment);
            log_fatal("run %s: %s", run_key_name(self->job.order->key).text, err.text);
        }
    }
    job_plan(&self->job, &record->begun);
    if (same_boot && was_never_launched(self)) {
        containment_release(self->job.containment);
        refuse(self, "node", DIED_EARLY);
        return;
    }
    int64_t survivors = same_boot ? take_over_end_survivors(&self->job, record) : 0;
    cgroup_kill(&self->job.containment->cgroup);
    self->state = supervisor_create(self->loop, &self->job, self->link);
    take_over_run(self->state, record, same_boot, survivors);
}

void run_tend(const struct assignment *assignment, const char *pbs_home, const char *node)
{
    struct run self = {.job = {.pbs_home = pbs_home, .node = node}};
    if (!record_read(assignment->record, &self.record) || !self.record.frames[FRAME_ORDER])
        log_fatal("run %s: cannot read its record", run_key_name(assignment->key).text);
    self.job.order = &self.record.order;
    self.job.current = self.record.update;

    /* Not the default loop, which would reap children by itself. */
    self.loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_SIGNALFD | EVFLAG_NOENV);
    self.link = agent_link_open(self.loop, assignment);
    if (assignment->duty == DUTY_START)
        start(&self);
    else
        take_over(&self);
    ev_run(self.loop, 0);

    supervisor_destroy(self.state);
    agent_link_close(self.link);
    ev_loop_destroy(self.loop);
    containment_free(self.job.containment);
    job_free_plan(&self.job);
    record_free(&self.record);
}

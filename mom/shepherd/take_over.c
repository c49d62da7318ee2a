#include "mom/shepherd/take_over.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/layout.h"
#include "mom/shepherd/enforce.h"
#include "mom/shepherd/leftovers.h"
#include "mom/shepherd/outcome.h"

enum {
    KILL_PAUSE_US = 20000,
    MAX_PAUSES_FOR_STATUS = 100,
};

struct marks {
    uid_t uid;
    pid_t session, subprocess_session; /* -1 if unknown */
    const char *cookie_setting;
};

static bool belongs_to_job(const struct process *process, const void *context)
{
    const struct marks *marks = context;
    AUTO_FREE char *folder = xasprintf("/proc/%d", process->pid);
    AUTO_FREE char *file = xasprintf("%s/environ", folder);
    AUTO_BUF struct buf variables = {0};
    struct stat status;
    if (stat(folder, &status) != 0 || status.st_uid != marks->uid)
        return false;
    return process->session == marks->session || process->session == marks->subprocess_session ||
           (read_file_at(AT_FDCWD, file, SIZE_MAX, &variables) && variables.size &&
            memmem(variables.data, variables.size, marks->cookie_setting,
                   strlen(marks->cookie_setting)));
}

/* The number is no longer the job's if a younger process has it as its pid. */
static pid_t find_session(const wire_value *started)
{
    pid_t session = (pid_t)get_int(started, "session", -1);
    struct process leader;
    bool reused = process_read(session, &leader) && leader.born_ms > get_int(started, "born", 0);
    return reused ? -1 : session;
}

/* It lives, and has no child that is stopped. */
static bool may_be_ending(struct process_tree *tree, pid_t top)
{
    bool alive = false;
    process_tree_refresh(tree);
    vec_each(member, &tree->members) {
        if (member->parent == top && member->state == 'T')
            return false;
        alive = alive || (member->pid == top && !member->dead);
    }
    return alive;
}

/* The script may have exited just before the rest was stopped. */
static void let_status_be_written(struct process_tree *tree, pid_t top)
{
    for (int i = 0; i < MAX_PAUSES_FOR_STATUS && may_be_ending(tree, top); i++) {
        kill(top, SIGCONT);
        usleep(KILL_PAUSE_US);
    }
    process_tree_stop(tree);
}

int64_t take_over_end_survivors(const struct job *job, const struct record *record)
{
    AUTO_FREE char *setting = xasprintf("PBS_JOBCOOKIE=%s", job->cookie);
    struct marks marks = {job->owner.uid, find_session(body_of(record->started)),
                          find_session(get(body_of(record->progress), "errand")), setting};
    struct process_tree tree = {.is_root = belongs_to_job, .context = &marks};
    /* Stopped first, so that none starts a child that the death of its parent would hide. */
    process_tree_stop(&tree);
    if (job->script && record_stage(record) == STAGE_RUNNING)
        let_status_be_written(&tree, marks.session);
    int64_t count = process_tree_count_workers(&tree);
    for (; process_tree_signal(&tree, SIGKILL, 0) > 0; usleep(KILL_PAUSE_US))
        containment_kill(job->containment);
    process_tree_free(&tree);
    return count;
}

static void recall_usage(struct meter *meter, const wire_value *used)
{
    meter->counted_ms = get_int(used, "walltime", 0) * 1000;
    meter->cpu_ms = get_int(used, "cput", 0) * 1000;
    meter->memory = get_int(used, "mem", 0);
    meter->virtual_memory = get_int(used, "vmem", 0);
}

static void recall_end(struct run_state *self, const struct record *record, int64_t survivors)
{
    const wire_value *progress = record->progress->body;
    struct ending *ending = &self->finish.ending;
    self->stage = record_stage(record);
    *ending = get_ending(progress);
    finish_recall(&self->finish, progress);
    job_hooks_recall(&self->hooks, progress);
    self->terminating = get_bool(progress, "terminating");
    self->dismissed = get_bool(progress, "dismissed");
    if (self->stage == STAGE_ENDED && !self->terminating && !ending->leftovers)
        leftovers_add(self, survivors);
}

/* For a run whose end no shepherd saw. */
static void judge_end(struct run_state *self, const struct record *record, int64_t survivors)
{
    struct ending *ending = &self->finish.ending;
    int noted = self->job->script ? plan_exit_status(self->job->start_plan, &ending->time) : -1;
    int64_t status = get_int(body_of(record->exited), "exit_status", noted);
    int64_t since_end = ending->time ? MAX(wall_clock_ms() / 1000 - ending->time, 0) : 0;
    bool exited = status >= 0;
    self->meter.counted_ms =
        MAX(record_walltime_ms(record) - since_end * 1000, self->meter.counted_ms);
    ending->exit_status = exited ? status : EXIT_STATUS_SIGNALLED + SIGKILL;
    enforce_memory(self, NULL);
    if (exited)
        leftovers_add(self, survivors);
    else if (survivors && !ending->exceeded)
        enforce_note_overtime(self);
    ending->lost = !exited && !ending->exceeded && !(survivors && record->kill);
}

void take_over_run(struct run_state *self, const struct record *record, bool same_boot,
                   int64_t survivors)
{
    struct ending *ending = &self->finish.ending;
    const wire_value *progress = body_of(record->progress);
    self->top = (pid_t)get_int(body_of(record->started), "session", 0);
    self->top_reaped = self->finish.resumed = true;
    self->leftovers.state = get_bool(progress, "over") ? LEFTOVERS_GONE : LEFTOVERS_UNHEEDED;
    recall_usage(&self->meter, get(progress, "usage"));
    /* Without the readings that went before, the kernel's peak may be all cache. */
    self->meter.last.peak = INT64_MAX;
    if (same_boot)
        run_state_sample(self, false);
    if (record_stage(record) > STAGE_RUNNING &&
        (same_boot || !finish_lacks_output(&self->finish, progress)))
        recall_end(self, record, survivors);
    else if (same_boot)
        judge_end(self, record, survivors);
    else
        ending->lost = true;
    if (ending->lost && self->stage == STAGE_RUNNING)
        ending->exit_status = EXIT_STATUS_LOST;
    if (self->stage < STAGE_DELIVERED && get_bool(body_of(record->kill), "requeue"))
        ending->requeued = true;
    self->terminating = self->terminating || ending->lost;
    self->dismissed = self->dismissed || record->kill;
    outcome_begin_finishing(self);
}

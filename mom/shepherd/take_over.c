#include "mom/shepherd/take_over.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/io.h"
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

/* -1 if there is none. The number is no longer the job's if a younger process has it as its pid. */
static pid_t find_session(int64_t session, int64_t born_ms)
{
    struct process leader;
    bool reused = process_read((pid_t)session, &leader) && leader.born_ms > born_ms;
    return reused || !session ? -1 : (pid_t)session;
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
    struct marks marks = {
        job->owner.uid, find_session(record->started.top.session, record->started.born),
        find_session(record->progress.subprocess, record->progress.born), setting};
    struct process_tree tree = {.is_root = belongs_to_job, .context = &marks};
    /* Stopped first, so that none starts a child that the death of its parent would hide. */
    process_tree_stop(&tree);
    if (job->script && record->progress.stage == STAGE_RUNNING)
        let_status_be_written(&tree, marks.session);
    int64_t count = process_tree_count_workers(&tree);
    for (; process_tree_signal(&tree, SIGKILL, 0) > 0; usleep(KILL_PAUSE_US))
        cgroup_kill(&job->containment->cgroup);
    process_tree_free(&tree);
    return count;
}

static void recall_end(struct run_state *self, const struct run_progress *progress,
                       int64_t survivors)
{
    self->stage = (enum stage)progress->stage;
    finish_recall(&self->finish, progress);
    self->hooks.inherited = progress->hooks.hook_reports;
    self->hooks.remark = progress->remark;
    self->terminating = progress->terminating;
    self->dismissed = progress->dismissed;
    if (self->stage == STAGE_ENDED && !self->terminating && !progress->ending.leftovers)
        leftovers_add(self, survivors);
}

/* For a run whose end no shepherd saw. */
static void judge_end(struct run_state *self, const struct record *record, int64_t survivors)
{
    struct ending *ending = &self->finish.ending;
    int noted = self->job->script ? plan_exit_status(self->job->start_plan, &ending->time) : -1;
    int64_t status = record->frames[FRAME_EXITED] ? record->exited.exit_status : noted;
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
    ending->lost = !exited && !ending->exceeded && !(survivors && record->frames[FRAME_KILL]);
}

void take_over_run(struct run_state *self, const struct record *record, bool same_boot,
                   int64_t survivors)
{
    struct ending *ending = &self->finish.ending;
    const struct run_progress *progress = &record->progress;
    self->top = (pid_t)record->started.top.session;
    self->top_reaped = self->finish.resumed = true;
    self->leftovers.state = progress->over ? LEFTOVERS_GONE : LEFTOVERS_UNHEEDED;
    self->meter = (struct meter){
        .counted_ms = progress->usage.walltime * 1000,
        .cpu_ms = progress->usage.cput * 1000,
        .memory = progress->usage.mem,
        .virtual_memory = progress->usage.vmem,
        /* Without the readings that went before, the kernel's peak may be all cache. */
        .last.peak = INT64_MAX,
    };
    if (same_boot)
        run_state_sample(self, false);
    if (record->progress.stage > STAGE_RUNNING &&
        (same_boot || !finish_lacks_output(&self->finish, progress)))
        recall_end(self, progress, survivors);
    else if (same_boot)
        judge_end(self, record, survivors);
    else
        ending->lost = true;
    if (ending->lost && self->stage == STAGE_RUNNING)
        ending->exit_status = EXIT_STATUS_LOST;
    if (self->stage < STAGE_DELIVERED && record->kill.requeue)
        ending->requeued = true;
    self->terminating = self->terminating || ending->lost;
    self->dismissed = self->dismissed || record->frames[FRAME_KILL];
    outcome_begin_finishing(self);
}

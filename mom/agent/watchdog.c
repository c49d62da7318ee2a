#include "mom/agent/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/contain/processes.h"
#include "mom/files/disk.h"
#include "mom/lease.h"
#include "mom/record.h"

/* In rounds. A shepherd may wait for a slow disk or name service for many seconds. */
enum {
    LOOK_AFTER = 2,
    REPORT_AFTER = 10,
    STUCK_AFTER = 60,
    WAKING_TIME = 3,
};

enum remedy watchdog_choose(struct silence *silence, struct symptoms symptoms)
{
    bool stuck = silence->rounds >= STUCK_AFTER, needed = symptoms.needed || symptoms.lease_out;
    bool hopeless = stuck || symptoms.lease_out || symptoms.state == 'T' || symptoms.state == 't';
    silence->overdue_rounds = needed ? silence->overdue_rounds + 1 : 0;
    if (hopeless && silence->overdue_rounds > WAKING_TIME)
        return REMEDY_REPLACE;
    return symptoms.state == 'T' && (stuck || needed || silence->ordered) ? REMEDY_CONTINUE
                                                                          : REMEDY_NONE;
}

/* It works in this node's folder, and its last argument names its run. */
static bool tends_run(const struct process *process, const void *name)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/cwd", process->pid);
    AUTO_FREE char *file = xasprintf("/proc/%d/cmdline", process->pid);
    AUTO_BUF struct buf words = {0};
    struct stat its;
    if (!process->is_helper || process->session != process->pid || !is_same_file(".", folder) ||
        stat(file, &its) != 0 || its.st_uid != geteuid() ||
        !read_file_at(AT_FDCWD, file, SIZE_MAX, &words))
        return false;
    while (words.size && !words.data[words.size - 1])
        words.size--;
    const char *end_of_node = words.size ? memrchr(words.data, '\0', words.size) : NULL;
    return end_of_node && text_equal(end_of_node + 1, name);
}

/* For the shepherd of an earlier agent. */
static pid_t find_shepherd(struct run_key key)
{
    struct run_name name = run_key_name(key);
    struct process_tree tree = {.is_root = tends_run, .context = name.text};
    pid_t found = 0;
    process_tree_refresh(&tree);
    vec_each(member, &tree.members)
        if (tends_run(member, name.text))
            found = member->pid;
    process_tree_free(&tree);
    return found;
}

/* False if it has ended. `top` then has a status if nobody has reaped it. */
static bool top_is_alive(const struct record *record, struct process *top)
{
    if (process_read((pid_t)record->started.top.session, top) &&
        top->born_ms <= record->started.born)
        return !top->dead;
    *top = (struct process){0};
    return false;
}

static bool needs_shepherd(const struct record *record)
{
    struct maybe_int limit = record->update.alterable.walltime;
    struct process top;
    return !record->frames[FRAME_STARTED] || record->frames[FRAME_KILL] ||
           record->progress.stage > STAGE_RUNNING ||
           (limit.given && record_walltime_ms(record) / 1000 >= limit.value) ||
           (!record->order.sister && !top_is_alive(record, &top));
}

/* The status is read first: with its parent, the dead top process goes. */
static bool replace(const struct record *record, struct run_key key, pid_t shepherd)
{
    AUTO_WRITER struct writer out = {0};
    struct process top;
    if (!top_is_alive(record, &top) && top.dead && top.wait_status >= 0)
        PUT_MESSAGE(&out, run_exited, {pbs_exit_status(top.wait_status)});
    if (kill(shepherd, SIGKILL) != 0)
        return false;
    if (record_renew(key, writer_bytes(&out)))
        return true;
    log_line("run %s: cannot renew its record: %s", run_key_name(key).text, strerror(errno));
    return false;
}

static void tell(struct run_table *table, struct run_key key, int64_t rounds, enum remedy remedy)
{
    static const char *const words[] = {
        [REMEDY_CONTINUE] = "continued", [REMEDY_REPLACE] = "replaced"};
    AUTO_WRITER struct writer out = {0};
    if (remedy != REMEDY_NONE || rounds == REPORT_AFTER)
        log_line("run %s: its shepherd has not answered for %" PRId64 " s%s%s",
                 run_key_name(key).text, rounds, words[remedy] ? ", and is " : "",
                 words[remedy] ? words[remedy] : "");
    PUT_MESSAGE(&out, stuck_report, {key, rounds, words[remedy]});
    run_table_tell_server(table, &out);
}

bool watchdog_round(struct silence *silence, struct run_table *table, struct run_key key, pid_t pid)
{
    AUTO_WRITER struct writer orders = {0};
    AUTO_RECORD struct record record = {0};
    struct process shepherd;
    run_table_put_latest_orders(table, key, &orders);
    if (++silence->rounds < LOOK_AFTER || !record_peek(key, writer_bytes(&orders), &record) ||
        !process_read(pid ? pid : find_shepherd(key), &shepherd))
        return false;
    int64_t lease_ms = lease_end_ms();
    bool lease_out =
        lease_ms && lease_ms <= since_boot_ms() && record.progress.stage == STAGE_RUNNING;
    enum remedy remedy = watchdog_choose(
        silence, (struct symptoms){shepherd.state, needs_shepherd(&record), lease_out});
    if (remedy != REMEDY_NONE || silence->rounds >= REPORT_AFTER)
        tell(table, key, silence->rounds, remedy);
    if (remedy == REMEDY_CONTINUE)
        kill(shepherd.pid, SIGCONT);
    return remedy == REMEDY_REPLACE && replace(&record, key, shepherd.pid);
}

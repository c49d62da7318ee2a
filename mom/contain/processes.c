#include "mom/contain/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/text.h"
#include "common/pbs/exit_status.h"

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_USER_TIME = 14,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_VIRTUAL_SIZE = 23,
    STAT_RESIDENT_PAGES = 24,
    STAT_CAUGHT_SIGNALS = 34,
    STAT_WAIT_CHANNEL = 35,
    STAT_EXIT_CODE = 52,
};

enum {
    MAX_STAT_SIZE = 2048,
    MAX_STOP_ROUNDS = 20,
    MAX_WALKS = 4,
};

int pbs_exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : EXIT_STATUS_SIGNALLED + WTERMSIG(wait_status);
}

bool child_succeeds(pid_t child)
{
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return false;
    errno = WEXITSTATUS(status);
    return status == 0;
}

static bool names_a_helper(const char *text)
{
    static const char *const names[] = {"(pbs_shepherd) ", "(pbs_start) ", "(pbs_tmrsh) ",
                                        "(pbsdsh) "};
    return text_starts_with_any(strchrnul(text, '('), names, COUNT_OF(names));
}

bool process_parse(const char *text, struct process *process)
{
    /* The program's name comes before this, and may hold anything. */
    const char *name_end = strrchr(text, ')');
    if (!name_end || name_end[1] != ' ' || !name_end[2])
        return false;
    int64_t fields[STAT_EXIT_CODE + 1] = {0}, ticks = 0, ticks_a_second = sysconf(_SC_CLK_TCK);
    const char *cursor = name_end + 3;
    for (int i = STAT_PARENT; i <= STAT_EXIT_CODE; i++) {
        char *end = NULL;
        fields[i] = strtoll(cursor, &end, 10);
        if (end == cursor && i <= STAT_RESIDENT_PAGES)
            return false;
        cursor = end;
    }
    for (int i = STAT_USER_TIME; i <= STAT_CHILDREN_SYSTEM_TIME; i++)
        ticks += fields[i];
    process->parent = (pid_t)fields[STAT_PARENT];
    process->session = (pid_t)fields[STAT_SESSION];
    process->caught = (uint64_t)fields[STAT_CAUGHT_SIGNALS];
    process->is_threaded = fields[STAT_THREADS] > 1;
    process->dead = name_end[2] == 'Z' && !process->is_threaded;
    process->is_helper = names_a_helper(text);
    process->is_keeper = text_starts_with(strchrnul(text, '('), "(" KEEPER_NAME ") ");
    process->state = name_end[2];
    /* Both are 0 for a reader who may not trace the process. */
    process->wait_status = fields[STAT_WAIT_CHANNEL] ? (int)fields[STAT_EXIT_CODE] : -1;
    process->born_ms = fields[STAT_START_TIME] * 1000 / ticks_a_second;
    process->cpu_ms = ticks * 1000 / ticks_a_second;
    process->virtual_bytes = fields[STAT_VIRTUAL_SIZE];
    process->resident_bytes = fields[STAT_RESIDENT_PAGES] * sysconf(_SC_PAGESIZE);
    return true;
}

bool process_read(pid_t pid, struct process *process)
{
    char text[MAX_STAT_SIZE] = "";
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    process->pid = pid;
    return fd >= 0 && read(fd, text, sizeof text - 1) > 0 && process_parse(text, process);
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static const struct process *find(const process_list *list, pid_t pid)
{
    struct process wanted = {.pid = pid};
    return list->count ? bsearch(&wanted, list->items, list->count, sizeof wanted, compare_pids)
                       : NULL;
}

/* Searching all of /proc */

/* Sorted by pid, as /proc lists them. */
static process_list list_all(const struct process_tree *tree)
{
    process_list all = {0};
    DIR *proc = opendir("/proc");
    if (!proc)
        return all;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        int64_t pid = 0;
        if (!text_to_int(entry->d_name, &pid))
            continue;
        struct process process = {.pid = (pid_t)pid, .inode = entry->d_ino};
        const struct process *known = find(&tree->outsiders, process.pid);
        if (known && known->inode == process.inode) {
            vec_push(&all, *known);
        } else if (process_read(process.pid, &process)) {
            if (tree->is_root(&process, tree->context))
                process.membership = IN_TREE;
            else if (process.parent == 0)
                process.membership = OUTSIDE_TREE;
            vec_push(&all, process);
        }
    }
    closedir(proc);
    return all;
}

/* One whose parent has just died stays unknown, and is read again the next time. */
static void inherit_membership(process_list *all)
{
    for (bool changed = true; changed;) {
        changed = false;
        vec_each(process, all) {
            const struct process *parent =
                process->membership == MEMBERSHIP_UNKNOWN ? find(all, process->parent) : NULL;
            if (parent && parent->membership != MEMBERSHIP_UNKNOWN) {
                process->membership = parent->membership;
                changed = true;
            }
        }
    }
}

static void search_all(struct process_tree *tree)
{
    process_list all = list_all(tree);
    inherit_membership(&all);
    tree->members.count = tree->outsiders.count = 0;
    vec_each(process, &all) {
        if (process->membership == IN_TREE)
            vec_push(&tree->members, *process);
        else if (process->membership == OUTSIDE_TREE)
            vec_push(&tree->outsiders, *process);
    }
    vec_free(&all);
}

/* Walking down from this process */

typedef VEC(pid_t) pid_list;

static bool add_thread_children(pid_t pid, int64_t thread, pid_list *children)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/children", pid, (pid_t)thread);
    AUTO_BUF struct buf text = {0};
    bool listed = read_file_at(AT_FDCWD, path, SIZE_MAX, &text);
    int64_t child = 0;
    for (const char *at = buf_text(&text); text_scan_digits(&at, &child); at += strspn(at, " "))
        vec_push(children, (pid_t)child);
    return listed;
}

static void add_children(const struct process *parent, pid_list *children)
{
    if (!parent->is_threaded) {
        add_thread_children(parent->pid, parent->pid, children);
        return;
    }
    AUTO_FREE char *path = xasprintf("/proc/%d/task", parent->pid);
    DIR *threads = opendir(path);
    int64_t thread = 0;
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (text_to_int(entry->d_name, &thread))
            add_thread_children(parent->pid, thread, children);
    closedir(threads);
}

/* A child is found twice if it passes to another thread meanwhile. */
static void sort_without_repeats(process_list *list)
{
    size_t kept = 0;
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_pids);
    vec_each(process, list)
        if (!kept || process->pid != list->items[kept - 1].pid)
            list->items[kept++] = *process;
    list->count = kept;
}

/* Adds to the members. False if the kernel keeps no lists of children. */
static bool walk(process_list *members)
{
    pid_list waiting = {0};
    pid_t self = getpid();
    bool listed = add_thread_children(self, self, &waiting);
    for (size_t i = 0; i < waiting.count; i++) {
        struct process process = {.membership = IN_TREE};
        if (!process_read(waiting.items[i], &process))
            continue;
        vec_push(members, process);
        add_children(&process, &waiting);
    }
    vec_free(&waiting);
    sort_without_repeats(members);
    return listed;
}

static bool is_own_child(const struct process *process, UNUSED const void *context)
{
    return process->parent == getpid();
}

struct process_tree process_tree_of_self(void)
{
    return (struct process_tree){.is_root = is_own_child};
}

void process_tree_refresh(struct process_tree *tree)
{
    tree->members.count = 0;
    if (tree->is_root != is_own_child || !walk(&tree->members))
        search_all(tree);
}

/* A walk may pass over a process whose sibling or parent is just ending. A sample can bear that,
 * but a signal cannot. */
static void refresh_thoroughly(struct process_tree *tree)
{
    process_tree_refresh(tree);
    for (int walks = 1; tree->is_root == is_own_child && walks < MAX_WALKS; walks++) {
        size_t known = tree->members.count;
        if (!walk(&tree->members) || tree->members.count == known)
            return;
    }
}

void process_tree_free(struct process_tree *tree)
{
    vec_free(&tree->members);
    vec_free(&tree->outsiders);
}

size_t process_tree_signal(struct process_tree *tree, int number, pid_t spared)
{
    size_t alive = 0;
    refresh_thoroughly(tree);
    vec_each(member, &tree->members)
        if (member->pid != spared && !member->dead && kill(member->pid, number) == 0)
            alive++;
    return alive;
}

/* The steps are counted, since a pid that was used again could make a ring of parents. */
static bool is_attached(const process_list *members, const struct process *process)
{
    for (size_t steps = 0; process && steps < members->count; steps++) {
        if (process->is_keeper)
            return true;
        process = find(members, process->parent);
    }
    return false;
}

int64_t process_tree_count_workers(struct process_tree *tree)
{
    int64_t count = 0;
    refresh_thoroughly(tree);
    vec_each(member, &tree->members)
        count += !member->dead && !member->is_helper && !is_attached(&tree->members, member);
    return count;
}

void process_tree_stop(struct process_tree *tree)
{
    int64_t previous = -1;
    for (int round = 0; round < MAX_STOP_ROUNDS; round++) {
        int64_t pid_sum = 0;
        process_tree_signal(tree, SIGSTOP, 0);
        vec_each(member, &tree->members)
            pid_sum += member->pid;
        if (pid_sum == previous)
            return;
        previous = pid_sum;
    }
}

/* Youngest first: the kernel hangs up on a process group that is stopped when its parent dies. */
void process_tree_continue(struct process_tree *tree)
{
    refresh_thoroughly(tree);
    for (size_t i = tree->members.count; i-- > 0;)
        kill(tree->members.items[i].pid, SIGCONT);
}

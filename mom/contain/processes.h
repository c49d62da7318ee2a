/* Finding the processes of a job. A shepherd follows the kernel's lists of children, which costs
 * nothing for other jobs' processes. Any other tree takes a search of /proc, in which a process
 * that is known to be someone else's is never read again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/vec.h"

/* The name of the process that is above all that one qattach has started. */
#define KEEPER_NAME "pbs_attach"

enum tree_membership {
    MEMBERSHIP_UNKNOWN,
    IN_TREE,
    OUTSIDE_TREE,
};

struct process {
    pid_t pid, parent, session;
    ino_t inode; /* of its folder in /proc: another process with the same pid has another */
    enum tree_membership membership;
    bool dead; /* and not yet reaped */
    bool is_threaded;
    bool is_helper;  /* one of Quiver's programs, which only relays */
    bool is_keeper;  /* see KEEPER_NAME */
    char state;      /* the letter that ps shows */
    int wait_status; /* once it is dead, or -1 if it is hidden */
    uint64_t caught; /* the signals that have a handler, from bit 0; no real-time ones */
    int64_t born_ms; /* since the boot */
    int64_t cpu_ms;  /* with that of the children that it has reaped */
    int64_t resident_bytes, virtual_bytes;
};

typedef VEC(struct process) process_list;

/* The processes that `is_root` accepts, and all of their descendants. */
struct process_tree {
    bool (*is_root)(const struct process *process, const void *context);
    const void *context;
    process_list members;
    process_list outsiders; /* sorted by pid */
};

/* The descendants of this process, which has one thread. */
struct process_tree process_tree_of_self(void);
void process_tree_free(struct process_tree *tree);

void process_tree_refresh(struct process_tree *tree);

/* Refreshes, and signals every member but `spared`. Gives how many of those were alive. */
size_t process_tree_signal(struct process_tree *tree, int number, pid_t spared);

/* Refreshes, and counts the living members that do the job's own work. */
int64_t process_tree_count_workers(struct process_tree *tree);

/* Stops every member, and those that they start meanwhile. */
void process_tree_stop(struct process_tree *tree);
void process_tree_continue(struct process_tree *tree);

/* False if there is no such process. */
bool process_read(pid_t pid, struct process *process);

/* Reads the text of /proc/PID/stat. */
bool process_parse(const char *text, struct process *process);

/* As a job's Exit_status. */
int pbs_exit_status(int wait_status);

/* Waits for what fork gave, which exits with 0 or an errno. False and errno unless that is 0. */
bool child_succeeds(pid_t child);

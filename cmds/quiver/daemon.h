/* Finding, starting and stopping a cluster's daemons.
 *
 * A daemon runs if its lock is held and its pid file names a live process of its account. So a
 * stale or forged file leads to no signal that the account could not have sent itself. */
#pragma once

#include "cmds/quiver/home.h"
#include "cmds/quiver/process.h"

struct daemon {
    const struct home *home;
    const struct account *account;
    char *name; /* as `quiver status` shows it */
    char *pid_file, *lock_file, *log_file;

    /* Set by daemon_needs_start and daemon_start. */
    pid_t pid;
    off_t log_start;
    int64_t deadline;
};

#define AUTO_DAEMON __attribute__((cleanup(daemon_free)))

struct daemon database_daemon(const struct home *home);
struct daemon server_daemon(const struct home *home);
struct daemon agent_daemon(const struct home *home, const char *node);

#define WATCHER_PID_FILE "watch.pid"

/* `quiver watch`. It has no log, and its pid file's second line is its QUIVER_CGROUP. */

void daemon_free(struct daemon *daemon);

/* 0 if it does not run. */
pid_t daemon_pid(const struct daemon *daemon);
pid_t child_pid(const struct daemon *server, const char *pid_file);

/* The start of the pid file, or nothing. */
void daemon_read_pid_file(const struct daemon *daemon, struct buf *text);

/* False if the daemon runs. Otherwise waits for what is left of an earlier one to end. */
bool daemon_needs_start(struct daemon *daemon);

void daemon_start(struct daemon *daemon, const struct launch *launch);

/* One pause in the wait for a daemon to be ready. If it has ended, or is taking too long, this
 * ends the command with what the daemon logged. */
void daemon_pause(const struct daemon *daemon);

/* Returns when the daemon has ended. */
void daemon_stop(const struct daemon *daemon, int signal);

#include "mom/job/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/pbs/jobid.h"
#include "mom/files/transfer.h"
#include "mom/job/receipt.h"
#include "mom/job/remote.h"

#define COPY_PROGRAM "/bin/cp"

/* Not by spawn_with: it must get none of the agent's variables, and keep the subprocess's blocked
 * signals. -1 and errno if it cannot be started. */
static pid_t spawn_copy(const char *from, const char *to, int complaints)
{
    const char *arguments[] = {"cp", "-RH", "--preserve=mode,timestamps", "--", from, to, NULL};
    char *no_variables[] = {NULL};
    posix_spawn_file_actions_t files;
    pid_t child = -1;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, complaints, STDERR_FILENO);
    int failure =
        posix_spawn(&child, COPY_PROGRAM, &files, NULL, (char *const *)arguments, no_variables);
    posix_spawn_file_actions_destroy(&files);
    errno = failure;
    return failure ? -1 : child;
}

static bool copy_by_program(const char *from, const char *to, struct error *err)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(err, "cannot copy %s", from);
    AUTO_CLOSE int complaints = ends[0];
    pid_t child = spawn_copy(from, to, ends[1]);
    close_indirect(&ends[1]);
    if (child < 0)
        return fail_errno(err, "cannot run " COPY_PROGRAM);
    AUTO_BUF struct buf said = {0};
    read_to_end(complaints, SIZE_MAX, &said);
    if (waitpid(child, &status, 0) == child && status == 0)
        return true;
    return fail_plain(err, E_SYSTEM, "cannot copy %s to %s (%.*s)", from, to,
                      (int)strcspn(buf_text(&said), "\n"), buf_text(&said));
}

static bool is_within(const char *path, const char *folder)
{
    AUTO_FREE char *above = xstrdup(path);
    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        if (is_same_file(above, folder))
            return true;
    }
    return false;
}

/* cp cannot tell the job's own files from an earlier job's, so a child does the courier's part. */
static bool copy_with_backups(const char *from, const char *to, struct tree_backups backups,
                              char **backup, struct error *err)
{
    int ends[2];
    if (is_within(to, from))
        return fail_plain(err, E_BAD_VALUE, "cannot copy %s into itself", from);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return fail_errno(err, "cannot copy %s", from);
    pid_t child = fork();
    close_indirect(&ends[child == 0 ? 0 : 1]);
    if (child == 0) {
        char *first = NULL;
        bool received = tree_receive(ends[1], to, &first, err);
        _exit(!transfer_conclude(ends[1], (struct transfer_done){.backup = first},
                                 received ? NULL : err));
    }
    AUTO_MESSAGE struct message *done = tree_send_results(ends[0], "/", from, backups, err);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (done && backup && !*backup)
        *backup = xstrdup(READ(transfer_done, done->body).backup);
    return done != NULL;
}

static bool copy(const char *from, const char *to, struct tree_backups backups, char **backup,
                 struct error *err)
{
    AUTO_FREE char *inside = path_in(to, basename(from));
    if (is_same_file(from, to) || is_same_file(from, inside))
        return true;
    struct stat status;
    bool is_pipe = stat(to, &status) == 0 && S_ISFIFO(status.st_mode);
    return backups.since && !is_pipe ? copy_with_backups(from, to, backups, backup, err)
                                     : copy_by_program(from, to, err);
}

static bool copy_matches(const char *folder, const char *pattern, const char *to,
                         struct tree_backups backups, char **backup, struct error *err)
{
    AUTO_STRINGS strings matches = {0};
    if (!tree_matches(folder, pattern, &matches, err))
        return false;
    /* With the slash, several files cannot overwrite each other at one name. */
    AUTO_FREE char *target = xasprintf("%s%s", to, matches.count > 1 ? "/" : "");
    vec_each(from, &matches)
        if (!copy(*from, target, backups, backup, err))
            return false;
    return true;
}

/* One LOCAL@HOST:REMOTE. */
struct entry {
    size_t number;
    char *local;
    const char *place, *remote;
};

static bool read_entry(const strings *entries, size_t number, struct entry *entry,
                       struct error *err)
{
    char *text = entries->items[number];
    char *at = strchr(text, '@'), *colon = at ? strchr(at, ':') : NULL;
    if (!colon)
        return fail_plain(err, E_BAD_VALUE, "%s is not LOCAL@HOST:REMOTE", text);
    *at = '\0';
    *entry = (struct entry){number, text, at + 1, colon + 1};
    return true;
}

static bool fetch(const struct job *job, const struct entry *entry, struct error *err)
{
    enum remote_outcome outcome =
        remote_stage_in(job, entry->number, entry->local, entry->place, err);
    if (outcome != REMOTE_IS_HERE)
        return outcome == REMOTE_DONE;
    AUTO_FREE char *to = path_in(job->jobdir, entry->local);
    return copy_matches(job->owner.home, entry->remote, to, (struct tree_backups){0}, NULL, err);
}

/* 0 for an entry that the receipt has no room for. */
static uint64_t bit_of(size_t number)
{
    return number < sizeof(uint64_t) * CHAR_BIT ? (uint64_t)1 << number : 0;
}

/* A folder that an earlier attempt began to make as `to` is finished, not copied into itself. The
 * caller frees the pattern. */
static char *choose_source(const struct job *job, const struct entry *entry, const char *to,
                           struct receipt *receipt)
{
    struct stat status;
    if (stat(to, &status) != 0) {
        receipt->new_targets |= bit_of(entry->number);
        receipt_write(job, receipt);
    } else if (S_ISDIR(status.st_mode) && receipt->new_targets & bit_of(entry->number)) {
        return xasprintf("%s/.", entry->local);
    }
    return xstrdup(entry->local);
}

static bool store(const struct job *job, const struct entry *entry, struct receipt *receipt,
                  struct tree_backups backups, char **backup, struct error *err)
{
    enum remote_outcome outcome =
        remote_stage_out(job, entry->number, entry->local, entry->place, backups, backup, err);
    if (outcome != REMOTE_IS_HERE)
        return outcome == REMOTE_DONE;
    AUTO_FREE char *to = path_in(job->owner.home, entry->remote);
    AUTO_FREE char *source = choose_source(job, entry, to, receipt);
    return copy_matches(job->jobdir, source, to, backups, backup, err) &&
           (sync_path(to) || fail_errno(err, "cannot write %s", to));
}

/* The entries of one of the order's lists. An older server leaves the index open. */
static strings list_entries(const struct job *job, const char *entries)
{
    AUTO_FREE char *list = text_with_index(or_empty(entries), job->order->key.index);
    return text_split(list, ',');
}

bool stage_in(const struct job *job, struct error *err)
{
    AUTO_STRINGS strings entries = list_entries(job, job->order->stagein);
    struct entry entry;
    for (size_t i = 0; i < entries.count; i++)
        if (!read_entry(&entries, i, &entry, err) || !fetch(job, &entry, err))
            return false;
    return true;
}

/* Other runs of the job may have staged to the same names, and so may this one's other entries, or
 * other matches of a pattern that spans folders. */
static struct tree_backups plan_backups(const struct job *job, const strings *entries,
                                        const char *tag)
{
    const char *first = entries->count ? entries->items[0] : "";
    const char *wildcard = first + strcspn(first, "*?[@");
    bool spans_folders = wildcard[strcspn(wildcard, "/@")] == '/';
    int64_t now_ms = entries->count > 1 || spans_folders ? wall_clock_ms() : 0;
    return (struct tree_backups){job->order->since ? job->order->since : now_ms,
                                 job->order->key.index > 1 ? job->order->key.index : 1, tag};
}

bool stage_out(const struct job *job, char **backup, struct error *err)
{
    AUTO_STRINGS strings entries = list_entries(job, job->order->stageout);
    if (!entries.count)
        return true;
    struct receipt receipt = receipt_read(job);
    AUTO_FREE char *tag = receipt.began_ms ? receipt_draft_tag(job, &receipt) : NULL;
    struct tree_backups backups = plan_backups(job, &entries, tag);
    struct entry entry;
    struct error later;
    bool staged = true;
    for (size_t i = 0; i < entries.count; i++) {
        struct error *why = staged ? err : &later;
        bool stored =
            receipt.stored & bit_of(i) || (read_entry(&entries, i, &entry, why) &&
                                           store(job, &entry, &receipt, backups, backup, why));
        receipt.stored |= stored ? bit_of(i) : 0;
        receipt_write(job, &receipt);
        staged &= stored;
    }
    return staged;
}

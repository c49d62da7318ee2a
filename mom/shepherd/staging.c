#include "mom/shepherd/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/io.h"
#include "common/jobid.h"
#include "mom/files/tree.h"
#include "mom/shepherd/delivery.h"
#include "mom/shepherd/remote.h"

#define COPY_PROGRAM "/bin/cp"

/* Not by spawn_with: it must get none of the agent's variables, and keep the errand's blocked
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

static bool copy(const char *from, const char *to, struct error *err)
{
    AUTO_FREE char *inside = path_in(to, basename(from));
    if (is_same_file(from, to) || is_same_file(from, inside))
        return true;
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

static bool copy_matches(const char *folder, const char *pattern, const char *to, struct error *err)
{
    AUTO_STRINGS strings matches = {0};
    if (!tree_matches(folder, pattern, &matches, err))
        return false;
    /* With the slash, several files cannot overwrite each other at one name. */
    AUTO_FREE char *target = xasprintf("%s%s", to, matches.count > 1 ? "/" : "");
    vec_each(from, &matches)
        if (!copy(*from, target, err))
            return false;
    return true;
}

/* One LOCAL@HOST:REMOTE. */
static bool stage(const struct job *job, const strings *entries, size_t number, bool inward,
                  struct error *err)
{
    const char *entry = entries->items[number];
    const char *at = strchr(entry, '@'), *colon = at ? strchr(at, ':') : NULL;
    if (!colon)
        return fail_plain(err, E_BAD_VALUE, "%s is not LOCAL@HOST:REMOTE", entry);
    AUTO_FREE char *local = xmemdup(entry, (size_t)(at - entry));
    enum remote_outcome outcome = remote_stage(job, inward, number, local, at + 1, err);
    if (outcome != REMOTE_IS_HERE)
        return outcome == REMOTE_DONE;
    const char *remote = colon + 1;
    AUTO_FREE char *to = inward ? path_in(job->jobdir, local) : path_in(job->owner.home, remote);
    return inward ? copy_matches(job->owner.home, remote, to, err)
                  : copy_matches(job->jobdir, local, to, err);
}

/* The entries of one of the order's lists, with a subjob's index filled in. */
static strings list_entries(const struct job *job, const char *field)
{
    AUTO_FREE char *list = text_with_index(get_text(job->order, field), job->key.index);
    return text_split(list, ',');
}

bool stage_in(const struct job *job, struct error *err)
{
    AUTO_STRINGS strings entries = list_entries(job, "stagein");
    for (size_t i = 0; i < entries.count; i++)
        if (!stage(job, &entries, i, true, err))
            return false;
    return true;
}

bool stage_out(const struct job *job, struct error *err)
{
    AUTO_STRINGS strings entries = list_entries(job, "stageout");
    struct error later;
    bool staged = true;
    for (size_t i = 0; i < entries.count; i++)
        staged &= stage(job, &entries, i, false, staged ? err : &later);
    return staged;
}

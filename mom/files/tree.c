#include "mom/files/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/disk.h"
#include "mom/files/transfer.h"

/* Sending */

bool tree_matches(const char *folder, const char *pattern, strings *paths, struct error *err)
{
    glob_t matches = {0};
    if (*pattern != '/' && chdir(folder) != 0)
        return fail_errno(err, "cannot enter %s", folder);
    if (access(pattern, F_OK) == 0 || glob(pattern, 0, NULL, &matches) != 0) {
        vec_push(paths, path_in(folder, pattern));
        return true;
    }
    for (size_t i = 0; i < matches.gl_pathc; i++)
        vec_push(paths, path_in(folder, matches.gl_pathv[i]));
    globfree(&matches);
    return true;
}

static struct tree_entry describe(const FTSENT *entry)
{
    const struct stat *status = entry->fts_statp;
    return (struct tree_entry){.name = basename(entry->fts_path),
                               .mode = status->st_mode & ACCESSPERMS,
                               .seconds = status->st_mtim.tv_sec,
                               .nanoseconds = status->st_mtim.tv_nsec,
                               .size = status->st_size,
                               .inode = (int64_t)status->st_ino};
}

static bool send_entry(int stream, const FTSENT *entry, struct error *err)
{
    char target[PATH_MAX] = "";
    /* A pipe or a socket in a folder holds nothing. */
    if (entry->fts_info == FTS_DEFAULT && entry->fts_level > FTS_ROOTLEVEL)
        return true;
    switch (entry->fts_info) {
    case FTS_D:
        return TRANSFER_SAY(stream, err, tree_enter, {describe(entry)});
    case FTS_DP:
        return TRANSFER_SAY(stream, err, tree_leave, {describe(entry)});
    case FTS_F:
        return TRANSFER_SAY(stream, err, tree_file, {describe(entry)}) &&
               transfer_send(stream, entry->fts_path, err);
    case FTS_SL:
        if (readlink(entry->fts_path, target, sizeof target - 1) < 0)
            return fail_errno(err, "cannot read %s", entry->fts_path);
        return TRANSFER_SAY(stream, err, tree_link, {describe(entry), target});
    default:
        return fail_plain(err, E_SYSTEM, "cannot read %s: %s", entry->fts_path,
                          entry->fts_errno ? strerror(entry->fts_errno)
                                           : "it is neither a file nor a folder");
    }
}

static bool send_one_tree(int stream, char *path, struct error *err)
{
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0';
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!tree)
        return fail_errno(err, "cannot read %s", path);
    bool sent = true;
    for (const FTSENT *entry; sent && (entry = fts_read(tree));)
        sent = send_entry(stream, entry, err);
    fts_close(tree);
    return sent;
}

bool tree_send(int stream, const char *folder, const char *pattern, struct tree_backups backups,
               struct error *err)
{
    AUTO_STRINGS strings paths = {0};
    if (!tree_matches(folder, pattern, &paths, err) ||
        !TRANSFER_SAY(stream, err, trees_opening, {(int64_t)paths.count, backups}))
        return false;
    vec_each(path, &paths)
        if (!send_one_tree(stream, *path, err))
            return false;
    return true;
}

struct message *tree_send_results(int stream, const char *folder, const char *pattern,
                                  struct tree_backups backups, struct error *err)
{
    bool sent = tree_send(stream, folder, pattern, backups, err) &&
                TRANSFER_SAY(stream, err, transfer_done, {});
    return transfer_hear_answer(stream, sent, err);
}

/* Receiving */

struct receiver {
    int stream;
    char *top_name; /* what the one tree is to be called; NULL if trees go into a folder */
    VEC(int) above; /* the folders that the working directory is in */
    struct tree_backups backups;
    char **first_backup; /* NULL if nobody asks */
};

/* As far as the file system has them. */
static void set_mode_and_time(const char *name, struct tree_entry entry)
{
    chmod(name, (mode_t)entry.mode & ACCESSPERMS);
    utimensat(AT_FDCWD, name,
              (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {entry.seconds, entry.nanoseconds}}, 0);
}

static bool is_the_original(const char *name, struct tree_entry entry)
{
    struct stat status;
    return stat(name, &status) == 0 && (int64_t)status.st_ino == entry.inode &&
           status.st_size == entry.size && status.st_mtim.tv_sec == entry.seconds &&
           status.st_mtim.tv_nsec == entry.nanoseconds;
}

/* Moves what has the name to a backup, which it keeps only if something would be lost. Another
 * subjob may put its file there at any moment, so the verdict is on the one that was moved. */
static bool make_way(struct receiver *self, const char *name, int successor)
{
    struct stat seen, moved;
    if (lstat(name, &seen) != 0)
        return errno == ENOENT;
    errno = EISDIR;
    if (S_ISDIR(seen.st_mode))
        return false;
    AUTO_FREE char *backup = NULL;
    for (int64_t number = self->backups.number;; number++) {
        free(backup);
        backup = xasprintf("%s.~%" PRId64 "~", name, number);
        if (rename_to_new(name, backup))
            break;
        if (errno != EEXIST)
            return errno == ENOENT;
    }
    if (lstat(backup, &moved) != 0)
        return false;
    bool is_earlier = moved.st_ino == seen.st_ino && moved.st_size == seen.st_size &&
                      moved.st_mtime == seen.st_mtime &&
                      !is_changed_since(&seen, self->backups.since);
    if (is_earlier || matching_size(successor, backup, 0) == moved.st_size)
        return unlink(backup) == 0;
    if (self->first_backup && !*self->first_backup)
        *self->first_backup = realpath(backup, NULL);
    return true;
}

static bool put_in_place(struct receiver *self, const struct draft *draft, const char *name)
{
    if (!self->backups.since)
        return rename(draft->path, name) == 0;
    while (!rename_to_new(draft->path, name))
        if (errno != EEXIST || !make_way(self, name, draft->fd))
            return false;
    return true;
}

static bool take_file(struct receiver *self, const char *name, struct tree_entry entry,
                      struct error *err)
{
    bool is_original = is_the_original(name, entry);
    if (is_original || (name == self->top_name && is_special_file(name))) {
        AUTO_CLOSE int fd = open_for_appending(is_original ? "/dev/null" : name);
        return transfer_receive(self->stream, fd, name, err);
    }
    AUTO_FREE char *abandoned = self->backups.draft ? draft_path(name, self->backups.draft) : NULL;
    if (abandoned)
        unlink(abandoned);
    AUTO_DRAFT struct draft draft = draft_create(name, self->backups.draft);
    if (!transfer_receive(self->stream, draft.fd, name, err))
        return false;
    await_as_changed(draft.fd, self->backups.since);
    /* A network file system may report a failure only at a close. */
    bool closed = close(dup(draft.fd)) == 0;
    if (closed)
        set_mode_and_time(draft.path, entry);
    return (closed && put_in_place(self, &draft, name)) || fail_errno(err, "cannot write %s", name);
}

static bool take_link(struct receiver *self, const char *name, const char *target,
                      struct error *err)
{
    char present[PATH_MAX] = "";
    /* A later transfer would follow it. */
    if (!self->above.count)
        return fail_plain(err, E_PROTOCOL, "a link arrived outside any folder");
    if (readlink(name, present, sizeof present - 1) > 0 && text_equal(present, target))
        return true;
    unlink(name);
    return symlink(target, name) == 0 || fail_errno(err, "cannot make the link %s", name);
}

static bool enter(struct receiver *self, const char *name, struct error *err)
{
    if (mkdir(name, 0700) != 0 && errno != EEXIST)
        return fail_errno(err, "cannot make the folder %s", name);
    AUTO_CLOSE int folder = open(name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (folder >= 0)
        vec_push(&self->above, open(".", O_PATH));
    return (folder >= 0 && fchdir(folder) == 0) || fail_errno(err, "cannot enter %s", name);
}

static bool leave(struct receiver *self, const char *name, struct tree_entry entry,
                  struct error *err)
{
    if (!self->above.count)
        return fail_plain(err, E_PROTOCOL, "the files arrived garbled");
    AUTO_CLOSE int above = self->above.items[--self->above.count];
    set_mode_and_time(".", entry);
    return fchdir(above) == 0 || fail_errno(err, "cannot leave %s", name);
}

static bool take_entry(struct receiver *self, const struct message *message, struct error *err)
{
    struct tree_entry entry = READ(tree_entry, message->body);
    const char *name = self->top_name && !self->above.count ? self->top_name : entry.name;
    if (!name || strchr(name, '/') || text_equal(name, ".."))
        return fail_plain(err, E_PROTOCOL, "cannot take a file that is named '%s'",
                          name ? name : "");
    if (IS_MESSAGE(message, tree_file))
        return take_file(self, name, entry, err);
    if (IS_MESSAGE(message, tree_link))
        return take_link(self, name, READ(tree_link, message->body).target, err);
    if (IS_MESSAGE(message, tree_enter))
        return enter(self, name, err);
    return IS_MESSAGE(message, tree_leave)
               ? leave(self, name, entry, err)
               : fail_plain(err, E_PROTOCOL, "the files arrived garbled");
}

static bool go_to_target(struct receiver *self, struct trees_opening opening, const char *to,
                         struct error *err)
{
    self->backups = opening.backups;
    if (opening.backups.draft && strchr(opening.backups.draft, '/'))
        self->backups.draft = NULL;
    if (chdir(to) == 0)
        return true;
    if (opening.count > 1 || to[strlen(to) - 1] == '/')
        return fail_errno(err, "cannot enter %s", to);
    AUTO_FREE char *real = realpath(to, NULL);
    AUTO_FREE char *path = xstrdup(real ? real : to);
    self->top_name = xstrdup(strrchr(path, '/') + 1);
    return chdir(dirname(path)) == 0 || fail_errno(err, "cannot write %s", to);
}

bool tree_receive(int stream, const char *to, char **backup, struct error *err)
{
    struct receiver self = {.stream = stream, .first_backup = backup};
    AUTO_MESSAGE struct message *opening = transfer_hear(stream, err);
    bool sound = opening && go_to_target(&self, READ(trees_opening, opening->body), to, err);
    for (bool over = false; sound && !over;) {
        AUTO_MESSAGE struct message *entry = transfer_hear(stream, err);
        over = entry && IS_MESSAGE(entry, transfer_done);
        sound = over || (entry && take_entry(&self, entry, err));
    }
    vec_each(folder, &self.above)
        close_indirect(folder);
    vec_free(&self.above);
    free(self.top_name);
    return sound;
}

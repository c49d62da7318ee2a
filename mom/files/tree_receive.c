#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io.h"
#include "mom/files/transfer.h"
#include "mom/files/tree.h"
#include "mom/shepherd/delivery.h"

struct receiver {
    int stream;
    char *top_name; /* what the one tree is to be called; NULL if trees go into a folder */
    VEC(int) above; /* the folders that the working directory is in */
};

static struct timespec time_of(const wire_value *entry)
{
    return (struct timespec){get_int(entry, "seconds", 0), get_int(entry, "nanoseconds", 0)};
}

/* As far as the file system has them. */
static void set_mode_and_time(const char *name, const wire_value *entry)
{
    chmod(name, (mode_t)get_int(entry, "mode", 0) & ACCESSPERMS);
    utimensat(AT_FDCWD, name, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, time_of(entry)}, 0);
}

static bool is_the_original(const char *name, const wire_value *entry)
{
    struct stat status;
    return stat(name, &status) == 0 && (int64_t)status.st_ino == get_int(entry, "inode", 0) &&
           status.st_size == get_int(entry, "size", 0) &&
           status.st_mtim.tv_sec == time_of(entry).tv_sec &&
           status.st_mtim.tv_nsec == time_of(entry).tv_nsec;
}

static bool take_file(struct receiver *self, const char *name, const wire_value *entry,
                      struct error *err)
{
    if (is_the_original(name, entry))
        return transfer_receive(self->stream, name, ARRIVAL_IS_DROPPED, err);
    if (name == self->top_name && is_special_file(name))
        return transfer_receive(self->stream, name, ARRIVAL_OVERWRITES, err);
    if (!transfer_receive(self->stream, name, ARRIVAL_REPLACES, err))
        return false;
    set_mode_and_time(name, entry);
    return true;
}

static bool take_link(struct receiver *self, const char *name, const wire_value *entry,
                      struct error *err)
{
    char present[PATH_MAX] = "";
    const char *target = get_text(entry, "target");
    /* A later transfer would follow it. */
    if (!self->above.count)
        return fail_plain(err, E_PROTOCOL, "a link arrived outside any folder");
    if (readlink(name, present, sizeof present - 1) > 0 && text_equal(present, target))
        return true;
    unlink(name);
    return symlink(target, name) == 0 || fail_errno(err, "cannot make the link %s", name);
}

static bool enter(struct receiver *self, const char *name, UNUSED const wire_value *entry,
                  struct error *err)
{
    if (mkdir(name, 0700) != 0 && errno != EEXIST)
        return fail_errno(err, "cannot make the folder %s", name);
    AUTO_CLOSE int folder = open(name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (folder >= 0)
        vec_push(&self->above, open(".", O_PATH));
    return (folder >= 0 && fchdir(folder) == 0) || fail_errno(err, "cannot enter %s", name);
}

static bool leave(struct receiver *self, const char *name, const wire_value *entry,
                  struct error *err)
{
    if (!self->above.count)
        return fail_plain(err, E_PROTOCOL, "the files arrived garbled");
    AUTO_CLOSE int above = self->above.items[--self->above.count];
    set_mode_and_time(".", entry);
    return fchdir(above) == 0 || fail_errno(err, "cannot leave %s", name);
}

static bool take_entry(struct receiver *self, const struct message *entry, struct error *err)
{
    static const struct {
        const char *op;
        bool (*take)(struct receiver *, const char *name, const wire_value *, struct error *);
    } kinds[] = {{"file", take_file}, {"link", take_link}, {"enter", enter}, {"leave", leave}};
    const char *name =
        self->top_name && !self->above.count ? self->top_name : get_text(entry->body, "name");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i].op, entry->op) && !strchr(name, '/') && !text_equal(name, ".."))
            return kinds[i].take(self, name, entry->body, err);
    return fail_plain(err, E_PROTOCOL, "cannot take a file that is named '%s'", name);
}

static bool go_to_target(struct receiver *self, const char *to, struct error *err)
{
    AUTO_MESSAGE struct message *opening = transfer_hear(self->stream, err);
    if (!opening)
        return false;
    if (chdir(to) == 0)
        return true;
    if (get_int(opening->body, "count", 0) > 1 || to[strlen(to) - 1] == '/')
        return fail_errno(err, "cannot enter %s", to);
    AUTO_FREE char *real = realpath(to, NULL);
    AUTO_FREE char *path = xstrdup(real ? real : to);
    self->top_name = xstrdup(strrchr(path, '/') + 1);
    return chdir(dirname(path)) == 0 || fail_errno(err, "cannot write %s", to);
}

bool tree_receive(int stream, const char *to, struct error *err)
{
    struct receiver self = {.stream = stream};
    bool sound = go_to_target(&self, to, err);
    for (bool done = false; sound && !done;) {
        AUTO_MESSAGE struct message *entry = transfer_hear(stream, err);
        done = entry && text_equal(entry->op, "done");
        sound = done || (entry && take_entry(&self, entry, err));
    }
    vec_each(folder, &self.above)
        close_indirect(folder);
    vec_free(&self.above);
    free(self.top_name);
    return sound;
}

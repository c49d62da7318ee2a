/* pbs_courier reads or writes one of a job's paths on this host, for a run on another. The path is
 * the server's word. It has wholly become the job's owner before it looks at the path, or at the
 * stream, which is its standard input. */
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/internal_program.h"
#include "common/base/io.h"
#include "mom/files/delivery.h"
#include "mom/files/transfer.h"
#include "mom/files/tree.h"
#include "mom/layout.h"
#include "mom/owner/owner.h"

enum {
    STREAM = STDIN_FILENO
};

/* The run notes it before a byte is written, in case the stream breaks. */
static bool tell_offset(void *opening, int64_t offset)
{
    struct error err;
    if (!((const struct output_opening *)opening)->offset.given)
        return true;
    AUTO_MESSAGE struct message *noted =
        TRANSFER_SAY(STREAM, &err, output_offset, {offset}) ? transfer_hear(STREAM, &err) : NULL;
    return noted != NULL;
}

/* A file may be open to its owner in a folder that is not. */
static struct draft draft_for(const char *path)
{
    struct draft draft = draft_create(path, NULL);
    int cause = errno;
    if (draft.fd >= 0 || access(path, W_OK) != 0) {
        errno = cause;
        return draft;
    }
    draft_discard(&draft);
    umask(077);
    draft = draft_create("/var/tmp/", NULL);
    unlink(draft.path);
    return draft;
}

/* All of it arrives before the file is touched, so a slow or broken stream harms no other. */
static bool receive_output(const char *path, const struct delivery *how, struct error *err)
{
    delivery_make_folders(path, how->folders);
    if (is_special_file(path)) {
        AUTO_CLOSE int fd = open_for_appending(path);
        return transfer_receive(STREAM, fd, path, err);
    }
    AUTO_DRAFT struct draft draft = draft_for(path);
    return transfer_receive(STREAM, draft.fd, path, err) &&
           (deliver_draft(&draft, path, how) || fail_errno(err, "cannot write %s", path));
}

static bool take_output(const char *destination, char **path, struct error *err)
{
    AUTO_MESSAGE struct message *message = transfer_hear(STREAM, err);
    if (!message || !schema_check(SCHEMA(output_opening), message->body, err))
        return false;
    struct output_opening opening = READ(output_opening, message->body);
    struct delivery how = {.since_ms = opening.since,
                           .touched = opening.touched,
                           .filled = opening.filled,
                           .folders = opening.folders,
                           .offset = opening.offset.given ? opening.offset.value : -1,
                           .note_offset = tell_offset,
                           .context = &opening};
    umask((mode_t)opening.umask);
    *path = output_path(destination, opening.aside);
    return receive_output(*path, &how, err);
}

static bool serve(const struct owner *owner, const char *what, const char *path, char **output,
                  char **backup, struct error *err)
{
    AUTO_FREE char *absolute = path_in(owner->home, path);
    if (text_equal(what, "stagein"))
        return tree_send(STREAM, owner->home, path, (struct tree_backups){0}, err);
    if (text_equal(what, "stageout"))
        return tree_receive(STREAM, absolute, backup, err) &&
               (sync_path(absolute) || fail_errno(err, "cannot write %s", absolute));
    return take_output(absolute, output, err);
}

int main(int argc, char **argv)
{
    if (argc != COURIER_ARGUMENT_COUNT)
        explain_internal_program(argv, COURIER_PROGRAM
                                 ": pbs_mom starts this program, to move a job's files");
    AUTO_FREE char *output = NULL;
    AUTO_FREE char *backup = NULL;
    struct owner owner = {0};
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    umask(077);
    bool served = owner_find(&owner, argv[COURIER_OWNER], argv[COURIER_GROUP], &err) &&
                  owner_check_rank(&owner, *argv[COURIER_SYSTEM], &err) &&
                  owner_become(&owner, &err) &&
                  serve(&owner, argv[COURIER_WHAT], argv[COURIER_PATH], &output, &backup, &err);
    owner_free(&owner);
    return !transfer_conclude(STREAM, (struct transfer_done){output, backup}, served ? NULL : &err);
}

/* pbs_courier reads or writes one of a job's paths on this host, for a run on another. The path is
 * the server's word. It has wholly become the job's owner before it looks at the path, or at the
 * stream, which is its standard input. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/internal.h"
#include "mom/files/transfer.h"
#include "mom/files/tree.h"
#include "mom/layout.h"
#include "mom/shepherd/delivery.h"
#include "mom/shepherd/job.h"

enum {
    STREAM = STDIN_FILENO
};

static bool take_output(const char *destination, struct writer *done, struct error *err)
{
    AUTO_MESSAGE struct message *opening = transfer_hear(STREAM, err);
    if (!opening)
        return false;
    AUTO_FREE char *path = output_path(destination, get_int(opening->body, "aside", -1));
    bool appends = is_same_file(get_text(opening->body, "filled"), path);
    umask((mode_t)get_int(opening->body, "umask", 077));
    put_str(done, "path", path);
    return transfer_receive(STREAM, path, appends ? ARRIVAL_APPENDS : ARRIVAL_OVERWRITES, err);
}

static bool serve(const struct owner *owner, const char *what, const char *path,
                  struct writer *done, struct error *err)
{
    AUTO_FREE char *absolute = path_in(owner->home, path);
    if (text_equal(what, "stagein"))
        return tree_send(STREAM, owner->home, path, err);
    if (text_equal(what, "stageout"))
        return tree_receive(STREAM, absolute, err);
    return take_output(absolute, done, err);
}

int main(int argc, char **argv)
{
    if (argc != COURIER_ARGUMENT_COUNT)
        explain_internal_program(argv, COURIER_PROGRAM
                                 ": pbs_mom starts this program, to move a job's files");
    AUTO_WRITER struct writer done = {0};
    struct owner owner = {0};
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    umask(077);
    frame_begin(&done, "done");
    if (!owner_find(&owner, argv[COURIER_OWNER], argv[COURIER_GROUP], &err) ||
        !owner_check_rank(&owner, *argv[COURIER_SYSTEM], &err) || !owner_become(&owner, &err) ||
        !serve(&owner, argv[COURIER_WHAT], argv[COURIER_PATH], &done, &err))
        put_error(&done, &err);
    owner_free(&owner);
    return transfer_say(STREAM, &done, &err) ? 0 : 1;
}

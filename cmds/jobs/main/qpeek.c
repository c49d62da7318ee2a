#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmds/jobs/control.h"
#include "common/base/io.h"

static const char help[] = "usage: qpeek [-f] [-e] job_identifier\n"
                           "       qpeek --version\n"
                           "\n"
                           "Prints what a job has written so far.\n"
                           "  -e  its standard error instead of its standard output\n"
                           "  -f  wait for it to start, and follow it until it ends\n";

enum {
    FOLLOW_PAUSE_US = 250000,
    COPY_SIZE = 64 << 10,
    GO_ON = -1, /* in place of an exit status */
};

struct peek {
    struct peek_request asked;
    bool follow;
};

static int print(struct peek *peek, const char *data, size_t size)
{
    peek->asked.offset += (int64_t)size;
    if (write_all(STDOUT_FILENO, data, size))
        return GO_ON;
    report("cannot write: %s", strerror(errno));
    return EXIT_FAILURE;
}

static ssize_t read_next(const struct peek *peek, int fd, struct output_span span,
                         char data[COPY_SIZE])
{
    int64_t left = span.size.given ? MAX(span.size.value - peek->asked.offset, 0) : COPY_SIZE;
    return pread(fd, data, (size_t)MIN(left, COPY_SIZE), span.offset + peek->asked.offset);
}

/* `place` is HOST:PATH or PATH. The file is read here, with the reader's own rights. */
static int print_rest_of_file(struct peek *peek, const char *place, struct output_span span)
{
    const char *colon = place + strcspn(place, ":/"), *path = *colon == ':' ? colon + 1 : place;
    const char *home = getenv("HOME");
    AUTO_FREE char *full = *path != '/' && home ? xasprintf("%s/%s", home, path) : xstrdup(path);
    AUTO_CLOSE int fd = open(full, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    AUTO_BUF struct buf shown = {0};
    struct stat file;
    text_add_printable(&shown, place);
    if (fd >= 0 && fstat(fd, &file) == 0 && !S_ISREG(file.st_mode)) {
        report("%s has finished, and its output went to %s, which is not a file",
               peek->asked.job.id, buf_text(&shown));
        return EXIT_FAILURE;
    }
    char data[COPY_SIZE];
    ssize_t size = -1;
    while (fd >= 0 && (size = read_next(peek, fd, span, data)) > 0)
        if (print(peek, data, (size_t)size) != GO_ON)
            return EXIT_FAILURE;
    if (size == 0)
        return 0;
    report("%s has finished, and its output cannot be read: %s: %s", peek->asked.job.id,
           buf_text(&shown), strerror(errno));
    return EXIT_FAILURE;
}

static int print_more(struct client *client, struct peek *peek)
{
    struct error err;
    BEGIN_QUERY(client, peek_request, peek->asked);
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(peek_reply), &err);
    if (!reply) {
        report("%s %s", err.text, peek->asked.job.id);
        return error_exit_status(err.code);
    }
    struct peek_reply output = READ(peek_reply, reply->body);
    if (output.finished)
        return print_rest_of_file(peek, output.path ? output.path : "", output.span);
    if (output.data.size)
        return print(peek, output.data.data, output.data.size);
    if (peek->follow) {
        usleep(FOLLOW_PAUSE_US);
        return GO_ON;
    }
    if (!output.waiting)
        return 0;
    report("%s %s: it has not started. -f waits for it", error_phrase(E_BAD_STATE),
           peek->asked.job.id);
    return error_exit_status(E_BAD_STATE);
}

int main(int argc, char **argv)
{
    struct peek peek = {.asked.stream = "o"};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "ef")) != -1;) {
        if (letter == '?')
            return point_to_help();
        if (letter == 'e')
            peek.asked.stream = "e";
        peek.follow |= letter == 'f';
    }
    if (argc - optind != 1)
        return report_usage(help);
    peek.asked.job.id = argv[optind];
    if (!check_job_id(peek.asked.job.id))
        return EXIT_BAD_INPUT;
    AUTO_CLIENT struct client client = cli_open();
    int status = GO_ON;
    while (status == GO_ON)
        status = print_more(&client, &peek);
    return status;
}

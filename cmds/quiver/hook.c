/* quiver hook try: runs a queuejob hook here, as this user, on what qsub would send. The server
 * reads the request before, and judges the outcome after, but no job comes of it. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmds/cli/cli.h"
#include "cmds/jobs/input.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"
#include "common/base/io.h"
#include "common/pbs/duration.h"
#include "common/proto/hook_worker.h"

#define UNSET "(unset)"

enum {
    MAX_FILE = 8 << 20,
    DEFAULT_ALARM = 30,
    MAX_ALARM = 24 * 60 * 60,
};

struct trial {
    char *path, *config_path;
    int64_t alarm;
    struct client client;
    struct submission job;
};

PRINTF_LIKE(1, 2) static void show(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = printable_lines(format, args);
    va_end(args);
    fputs(text, stdout);
}

static void show_change(const char *prefix, const char *name, const char *old, const char *now)
{
    if (!text_equal(old ? old : "", now ? now : ""))
        show("%s%s: %s -> %s", prefix, name, old && *old ? old : UNSET, now && *now ? now : UNSET);
}

static void show_member(struct arriving_member old, struct revised_member now)
{
    if (now.queue)
        show_change("  ", "queue", old.queue, now.queue);
    if (now.after.given)
        show("  after: %s", duration_format(now.after.value).text);
    wire_each(pair, as_map(now.changes.resources))
        show_change("  Resource_List.", wire_key(pair), get_str(old.resources, wire_key(pair)),
                    as_str(&pair->val));
    wire_each(pair, as_map(now.changes.variables))
        show("  Variable_List.%s: %s", wire_key(pair),
             as_str(&pair->val) ? as_str(&pair->val) : UNSET);
}

/* How the hook's verdict differs from the event that it was given. */
static void show_changes(struct arrival_event event, struct job_verdict verdict)
{
    int64_t number = event.next_member;
    wire_each(pair, as_map(verdict.attributes))
        show_change("", wire_key(pair), get_str(event.attributes, wire_key(pair)),
                    as_str(&pair->val));
    wire_each(name, as_list(verdict.unset))
        show_change("", as_str(name), get_str(event.attributes, as_str(name)), NULL);
    wire_each(item, as_list(verdict.members)) {
        struct revised_member member = READ(revised_member, item);
        if (member.added)
            show("member %" PRId64 ", added as a copy of member %" PRId64 ":", number,
                 event.next_member + member.from.value);
        else if (member.queue || member.changes.resources || member.changes.variables)
            show("member %" PRId64 ":", number);
        show_member(READ(arriving_member, &as_list(event.members).ptr[member.from.value]), member);
        number++;
    }
}

/* The server's word on the changed job. */
static void show_acceptance(const wire_value *reply)
{
    wire_each(warning, as_list(READ(reply_message, reply).warnings))
        show("warning: %s", as_str(warning));
    show("accepted; nothing was submitted. The job would be:");
    wire_each(item, as_list(READ(trial_outcome, reply).members)) {
        struct admitted_member member = READ(admitted_member, item);
        show("  queue=%s select=%s%s%s", member.queue, member.select ? member.select : "",
             member.walltime ? " walltime=" : "", member.walltime ? member.walltime : "");
    }
}

/* Gives the status that qsub would exit with. */
static int show_refusal(const char *opening, const struct error *err)
{
    show("%s: %s", opening, err->text);
    return error_exit_status(err->code);
}

static void read_trial(struct trial *trial, int argc, char **argv)
{
    char *folder = NULL, *alarm = NULL;
    read_options(argc, argv, 2, {"dir", .value = &folder}, {"config", .value = &trial->config_path},
                 {"alarm", .value = &alarm});
    if (folder)
        cli_choose_cluster(folder);
    if (alarm &&
        (!text_to_int(alarm, &trial->alarm) || trial->alarm < 1 || trial->alarm > MAX_ALARM))
        die("--alarm takes 1 to %d seconds", MAX_ALARM);
    if (!text_equal(argv[optind], "try"))
        refuse_usage(argv[0], "unknown action ", argv[optind]);
    trial->path = argv[optind + 1];
}

static void put_file(struct writer *out, const char *key, const char *path)
{
    AUTO_BUF struct buf text = {0};
    if (!read_file_at(AT_FDCWD, path, MAX_FILE, &text))
        die_errno("cannot read %s", path);
    if (strlen(buf_text(&text)) != text.size)
        die("%s holds a NUL byte; save it as UTF-8 text", path);
    put_str(out, key, buf_text(&text));
}

static void put_fields(struct writer *out, const wire_value *map)
{
    wire_each(pair, as_map(map))
        put_value(out, wire_key(pair), &pair->val);
}

static void put_task(const struct trial *trial, const wire_value *described, struct writer *out)
{
    const char *file = basename(trial->path);
    AUTO_FREE char *name = xmemdup(file, strcspn(file, "."));
    BEGIN_MESSAGE(out, hooks_message, {.trial = true});
    put_fields(out, READ(trial_task, described).hooks);
    put_list(out, KEY(hooks_message, hooks));
    BEGIN_PART(out, NULL, hook_definition, {.name = name, .alarm = trial->alarm});
    put_strings(out, KEY(hook_definition, events),
                &(strings){.items = (char *[]){"queuejob"}, .count = 1});
    put_file(out, KEY(hook_definition, script), trial->path);
    if (trial->config_path)
        put_file(out, KEY(hook_definition, config), trial->config_path);
    put_end(out);
    put_end(out);
    frame_end(out);
    BEGIN_MESSAGE(out, event_message, {});
    put_fields(out, READ(trial_task, described).event);
    frame_end(out);
}

/* What the worker logs becomes part of this command's output. */
static int start_worker(const struct trial *trial)
{
    AUTO_CLOSE int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        die_errno("cannot make a socket");
    dup2(STDOUT_FILENO, STDERR_FILENO);
    hook_worker_spawn(NULL, trial->client.conf.home, ends[1]);
    dup2(errors, STDERR_FILENO);
    close(ends[1]);
    return ends[0];
}

static struct message *run_hook(const struct trial *trial, const wire_value *described)
{
    AUTO_WRITER struct writer task = {0};
    struct error err;
    put_task(trial, described, &task);
    int worker = start_worker(trial);
    AUTO_MESSAGE struct message *ready = wire_receive(worker, &err);
    struct message *answer =
        ready && wire_send(worker, &task, &err) ? wire_receive(worker, &err) : NULL;
    close(worker);
    wait(NULL);
    if (!answer)
        die("the worker that runs the hook has ended: %s", err.text);
    if (!hook_answer_check(answer->body, SCHEMA(job_verdict), &err))
        die("%s", err.text);
    return answer;
}

/* `verdict` is NULL at first. */
static struct message *ask_server(struct trial *trial, const wire_value *verdict, struct error *err)
{
    struct client *client = &trial->client;
    put_submission(BEGIN_QUERY(client, trial_request, {.verdict = verdict}), &trial->job);
    /* Its warnings belong to the outcome, on standard output. */
    struct message *reply =
        client_call(client, verdict ? SCHEMA(trial_outcome) : SCHEMA(trial_task), err);
    if (!reply && !client->refused)
        cli_give_up(client, err);
    return reply;
}

static int try_hook(struct trial *trial)
{
    struct error err;
    AUTO_MESSAGE struct message *described = ask_server(trial, NULL, &err);
    if (!described)
        return show_refusal("refused before any hook", &err);
    AUTO_MESSAGE struct message *verdict = run_hook(trial, described->body);
    if (get_error(verdict->body, &err))
        return show_refusal("rejected", &err);
    show_changes(READ(arrival_event, READ(trial_task, described->body).event),
                 READ(job_verdict, verdict->body));
    AUTO_MESSAGE struct message *judged = ask_server(trial, verdict->body, &err);
    if (!judged)
        return show_refusal("the hook accepts, but the server would refuse the job", &err);
    show_acceptance(judged->body);
    return 0;
}

static int run(int argc, char **argv)
{
    struct trial trial = {.alarm = DEFAULT_ALARM};
    int own = 1;
    while (own < argc && !text_equal(argv[own], "--"))
        own++;
    read_trial(&trial, own, argv);
    if (own == argc)
        die("qsub's arguments must follow --, as in: quiver hook try %s -- job.sh", trial.path);
    int status = read_submission(&trial.job, argc - own, argv + own);
    if (!status) {
        trial.job.options.dry_run = true;
        trial.client = cli_open();
        status = try_hook(&trial);
        client_close(&trial.client);
    }
    submission_free(&trial.job);
    return status;
}

const struct subcommand hook_subcommand = {
    .name = "hook",
    .arguments = "try [--dir D] [--config FILE] [--alarm SECONDS] HOOK.py -- QSUB-ARGUMENT...",
    .summary = "Shows what a queuejob hook would make of a job, and submits nothing.",
    .details = "The hook runs here, with your rights. The hooks that are installed do not "
               "run.\n\n" CLIENT_DIR_HELP "  --config  The hook's config file.\n"
               "  --alarm   When to stop the hook. The default is 30.\n",
    .run = run,
};

/* qmgr: reads and changes the configuration of the server, its queues, nodes and resources. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "cmds/admin/session.h"

#define USAGE "usage: qmgr [-a] [-e] [-n] [-z] [-c COMMAND] [SERVER]\n"
#define OPTIONS                                                                                    \
    "  -c COMMAND  carry out COMMAND instead of reading standard input\n"                          \
    "  -a          stop at the first error\n"                                                      \
    "  -e          echo each command\n"                                                            \
    "  -n          check the syntax, and change nothing\n"                                         \
    "  -z          print no errors\n"

struct options {
    struct buf commands; /* of each -c, a line each */
    bool stop_at_error, echo, check_only, silent;
};

static bool parse_options(int argc, char **argv, struct options *options)
{
    for (int option = 0; (option = getopt(argc, argv, "ac:enz")) != -1;) {
        if (option == '?')
            return false;
        if (option == 'c')
            buf_printf(&options->commands, "%s\n", optarg);
        options->stop_at_error |= option == 'a';
        options->echo |= option == 'e';
        options->check_only |= option == 'n';
        options->silent |= option == 'z';
    }
    return true;
}

/* What has been read is carried out before qmgr waits for more. */
static bool may_read_on(const struct session *session, const struct script *script)
{
    return session->deferred.count < MOST_STEPS_AT_ONCE &&
           poll(&(struct pollfd){.fd = fileno(script->input), .events = POLLIN}, 1, 0) == 1;
}

/* Takes the statement. */
static int run_statement(struct session *session, struct statement statement,
                         const struct options *options)
{
    if (session->scripted && !options->echo && session_defer(session, &statement))
        return may_read_on(session, session->script)
                   ? 0
                   : session_flush(session, options->stop_at_error);
    AUTO_FREE char *text = statement.text;
    int status = session_flush(session, options->stop_at_error);
    if (status && options->stop_at_error)
        return status;
    if (options->echo)
        puts(text);
    fflush(stdout);
    int result = session_run(session, &statement);
    fflush(stdout);
    return result ? result : status;
}

/* The status of the last statement that failed. */
static int run_script(struct session *session, struct script *script, const struct options *options)
{
    int status = 0, result = 0;
    struct statement statement;
    session->script = script;
    fflush(stdout);
    while (!session->finished && !(status && options->stop_at_error) &&
           script_next(script, &statement))
        if ((result = run_statement(session, statement, options)))
            status = result;
    if ((result = session_flush(session, options->stop_at_error)))
        status = result;
    script_free(script);
    session->script = NULL;
    return status;
}

static int run_arguments(struct session *session, const struct options *options)
{
    struct script script = {
        .input = fmemopen(options->commands.data, options->commands.size, "r"),
        .quotes_span_lines = true,
    };
    if (!script.input) {
        perror("qmgr");
        return 1;
    }
    int status = run_script(session, &script, options);
    fclose(script.input);
    return status;
}

/* As in PBS, a failed statement shows in the exit status only with -a. */
static int run_input(struct session *session, const struct options *options)
{
    session->scripted = !isatty(STDIN_FILENO);
    struct script script = {.input = stdin, .prompt = session->scripted ? NULL : "Qmgr: "};
    puts(QMGR_GREETING);
    int status = run_script(session, &script, options);
    if (script.fault && !options->silent)
        report("cannot read line %d: %s", script.line_number, script.fault);
    return script.fault || (status && (options->stop_at_error || options->check_only));
}

static int run(const struct options *options, char **servers)
{
    struct client client;
    struct session session = {.silent = options->silent};
    if (!options->check_only) {
        session.client = &client;
        client = cli_open();
        for (; *servers; servers++)
            cli_require_server(&client, *servers);
    }
    int status = (options->commands.size ? run_arguments : run_input)(&session, options);
    if (session.client)
        client_close(&client);
    session_free(&session);
    return status;
}

int main(int argc, char **argv)
{
    AUTO_FREE char *help = xasprintf(USAGE OPTIONS "%s", qmgr_language_help);
    answer_standard_options(argc, argv, help);

    struct options options = {0};
    int status = 2;
    if (parse_options(argc, argv, &options))
        status = run(&options, argv + optind);
    else
        point_to_help();
    buf_free(&options.commands);

    /* A saved `print server` that is cut short must not look like a good one. */
    if (fflush(stdout) != 0 || ferror(stdout)) {
        report("cannot write the output: %s", strerror(errno));
        return 1;
    }
    return status;
}

#include "cmds/cli/cli.h"

#include <errno.h>
#include <unistd.h>

int cli_unreachable_status = 255;

void cli_choose_cluster(const char *folder)
{
    AUTO_FREE char *file = xasprintf("%s/" CONF_FILE_NAME, folder);
    setenv("PBS_CONF_FILE", file, true);
}

void cli_give_up(const struct client *client, const struct error *err)
{
    report("%s", err->text);
    _exit(client->unreachable ? cli_unreachable_status : EXIT_BAD_INPUT);
}

struct client cli_open(void)
{
    struct client client;
    struct error err;
    if (!client_open(&client, &err))
        cli_give_up(&client, &err);
    return client;
}

void cli_require_server(struct client *client, const char *name)
{
    struct error err;
    if (!client_check_server(client, name, &err))
        cli_give_up(client, &err);
}

struct message *cli_call(struct client *client, const struct schema *expected, struct error *err)
{
    struct message *reply = client_call(client, expected, err);
    if (!reply && !client->refused)
        cli_give_up(client, err);
    wire_each(warning, as_list(reply ? READ(reply_message, reply->body).warnings : NULL))
        report("%s", as_str(warning));
    return reply;
}

bool cli_carry_out(struct client *client, struct error *err)
{
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(reply_message), err);
    return reply != NULL;
}

sigset_t signals_not_ignored(const int *signals, size_t count)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < count; i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, signals[i]);
    }
    return set;
}

int error_exit_status(enum error_code code)
{
    return (int)code % 256;
}

void answer_standard_options(int argc, char **argv, const char *help)
{
    if (argc < 2)
        return;
    if (strcmp(argv[1], "--version") == 0)
        puts("pbs_version = " PBS_VERSION);
    else if (strcmp(argv[1], "--help") == 0)
        fputs(help, stdout);
    else
        return;
    exit(0);
}

char *printable_lines(const char *format, va_list args)
{
    AUTO_BUF struct buf text = {0}, shown = {0};
    buf_vprintf(&text, format, args);
    for (char *rest = text.data; rest;) {
        text_add_printable(&shown, strsep(&rest, "\n"));
        buf_add_char(&shown, '\n');
    }
    return buf_take(&shown);
}

void report(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = printable_lines(format, args);
    va_end(args);
    fprintf(stderr, "%s: %s", program_invocation_short_name, text);
}

void report_each(const strings *warnings)
{
    vec_each(warning, warnings)
        report("%s", *warning);
}

int report_usage(const char *help)
{
    const char *end = strstr(help, "\n\n");
    fprintf(stderr, "%.*s\n", (int)(end ? (size_t)(end - help) : strlen(help)), help);
    return EXIT_USAGE;
}

int point_to_help(void)
{
    fprintf(stderr, "See `%s --help`\n", program_invocation_short_name);
    return EXIT_USAGE;
}

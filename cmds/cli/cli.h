/* The commands' layer over the client library. It prints errors and warnings on standard error,
 * and what no command could go on from ends the process, with PBS's message and exit status. */
#pragma once

#include <signal.h>

#include "common/client/client.h"

/* The exit statuses that do not come from the server. */
enum {
    EXIT_BAD_INPUT = 1,
    EXIT_USAGE = 2,
};

/* The exit status when the server cannot be reached; 255 at first. */
extern int cli_unreachable_status;

/* Points this process, and those that it starts, at the cluster in a folder. */
void cli_choose_cluster(const char *folder);

/* Ends the command after a function of the library has failed with `err`. */
_Noreturn void cli_give_up(const struct client *client, const struct error *err);

/* client_open and client_check_server, which exit if they fail. */
struct client cli_open(void);
void cli_require_server(struct client *client, const char *name);

/* client_call, which prints the server's warnings, and exits on any failure but a refusal. */
struct message *cli_call(struct client *client, const struct schema *expected, struct error *err);

/* The same, for a reply that has nothing to read. False for a refusal. */
bool cli_carry_out(struct client *client, struct error *err);

/* Those of `signals` that the command may act on. One that is ignored, as under nohup, stays so. */
sigset_t signals_not_ignored(const int *signals, size_t count);

/* PBS exits with the error number modulo 256. */
int error_exit_status(enum error_code code);

/* Answers a first argument of --help or --version, and exits. */
void answer_standard_options(int argc, char **argv, const char *help);

/* Formats whole lines, with other control characters escaped. The caller frees them. */
char *printable_lines(const char *format, va_list args) PRINTF_LIKE(1, 0);

/* Prints "PROGRAM: TEXT", with control characters escaped but for line ends. */
void report(const char *format, ...) PRINTF_LIKE(1, 2);
void report_each(const strings *warnings);

/* For missing operands: prints the first paragraph of a command's help, and gives EXIT_USAGE. */
int report_usage(const char *help);

/* After a mistake has been named, which the usage would bury. Gives EXIT_USAGE. */
int point_to_help(void);

/* Names one as `report` does, and then the same. */
#define report_misuse(...) (report(__VA_ARGS__), point_to_help())

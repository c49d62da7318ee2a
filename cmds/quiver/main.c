/* quiver: sets up and runs a cluster. */
#include <signal.h>

#include "cmds/admin/import.h"
#include "cmds/quiver/subcommand.h"
#include "common/conf.h"

static const struct subcommand import_subcommand = {
    .name = "import",
    .summary = "Takes over an OpenPBS site's configuration.",
    .run = import_main,
};

static const struct subcommand *const subcommands[] = {
    &up_subcommand,       &env_subcommand,    &status_subcommand,  &metrics_subcommand,
    &down_subcommand,     &invite_subcommand, &join_subcommand,    &standby_subcommand,
    &hook_subcommand,     &backup_subcommand, &restore_subcommand, &import_subcommand,
    &simulate_subcommand,
};

static int print_overview(void)
{
    puts("usage: quiver COMMAND [OPTION]...\n");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        printf("  %-10s%s\n", subcommands[i]->name, subcommands[i]->summary);
    puts("\n`quiver COMMAND --help` describes each.");
    return 0;
}

static int run(const struct subcommand *subcommand, int argc, char **argv)
{
    for (int i = 1; subcommand->details && i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0) {
            printf("usage: quiver %s %s\n\n%s\n\n%s", subcommand->name, subcommand->arguments,
                   subcommand->summary, subcommand->details);
            return 0;
        }
    }
    return subcommand->run(argc, argv);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        refuse_usage("", "a command is missing", "");
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "help") == 0)
        return print_overview();
    if (strcmp(argv[1], "--version") == 0) {
        puts("quiver " QUIVER_VERSION "\npbs_version = " PBS_VERSION);
        return 0;
    }
    /* If the caller ignores it, no child could be waited for. */
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(argv[1], subcommands[i]->name) == 0)
            return run(subcommands[i], argc - 1, argv + 1);
    refuse_usage("", "unknown command ", argv[1]);
}

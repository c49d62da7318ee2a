/* quiver env */
#include "cmds/quiver/home.h"
#include "cmds/quiver/subcommand.h"

static void print_export(const char *name, const char *value, const char *rest)
{
    AUTO_BUF struct buf word = {0};
    text_add_shell_word(&word, value);
    printf("export %s=%s%s\n", name, buf_text(&word), rest);
}

static int env(int argc, char **argv)
{
    struct conf conf;
    home_read_conf(read_dir_option(argc, argv, 0), &conf);
    AUTO_FREE char *programs = xasprintf("%s/bin", conf.exec);
    AUTO_FREE char *conf_file = xasprintf("%s/" CONF_FILE_NAME, conf.home);
    print_export("PATH", programs, ":\"$PATH\"");
    print_export("PBS_CONF_FILE", conf_file, "");
    print_export("PBS_HOME", conf.home, "");
    print_export("PBS_EXEC", conf.exec, "");
    conf_free(&conf);
    return 0;
}

const struct subcommand env_subcommand = {
    .name = "env",
    .arguments = "[--dir D]",
    .summary = "Prints the variables that point a shell at the cluster: eval \"$(quiver env)\".",
    .details = DIR_HELP,
    .run = env,
};

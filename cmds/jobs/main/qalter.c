#include <unistd.h>

#include "cmds/jobs/control.h"
#include "cmds/jobs/input.h"
#include "common/client/members.h"
#include "common/client/paths.h"

static const char help[] =
    "usage: qalter [-a date_time] [-A account_string] [-c interval] [-e path]\n"
    "\t[-h hold_list] [-j oe|eo|n] [-k keep] [-l resource_list] [-L member]...\n"
    "\t[-m mail_options] [-M user_list] [-N jobname] [-o path] [-p priority]\n"
    "\t[-P project] [-r y|n] [-R o|e|oe] [-S path] [-u user_list]\n"
    "\t[-W otherattributes=value...] [--member N] job_identifier...\n"
    "       qalter --version\n"
    "\n"
    "Changes jobs: each wholly, or not at all. The options are qsub's, and an empty value unsets.\n"
    "  -h LIST           set the holds: n, or any of u, o and s\n"
    "  -l LIST           change these resources, in every member of a job set\n"
    "  -l 'select=A||B'  replace the members, as -L does\n"
    "  -l after=TIME     change how long a member stays out of play\n"
    "  --member N        change one member alone, by its number or name\n";

struct alteration {
    const struct job_options *options;
    const member_list *members;
    bool replaces; /* or else there is one, which holds the changes */
};

static void put_alteration(struct writer *request, const void *context)
{
    const struct alteration *alteration = context;
    put_settings(request, KEY(alter_request, attributes), &alteration->options->attributes);
    if (alteration->replaces) {
        put_members(request, KEY(alter_request, members), alteration->members);
        return;
    }
    put_settings(request, KEY(alter_request, resources), &alteration->members->items->resources);
    put_strings(request, KEY(alter_request, filters), &alteration->members->items->filters);
}

/* With --member, such a -L says the same as -l. */
static bool gives_only_after(const struct job_options *options)
{
    const settings *own = options->members.items;
    return options->members.count == 1 && own->count == 1 && settings_find(own, "after");
}

static int alter(struct job_options *options, const member_list *members, char **ids, int count)
{
    struct error err;
    bool for_one = options->member.given || options->member_name;
    bool replaces = (options->members.count > 0 && !(for_one && gives_only_after(options))) ||
                    members->count > 1 || members->items[0].generated;
    if (replaces && for_one) {
        report("--member cannot be used with -L or ||, which replace every member");
        return EXIT_USAGE;
    }
    AUTO_FREE char *directory = current_directory(&err);
    if (!directory) {
        report("%s", err.text);
        return EXIT_BAD_INPUT;
    }
    paths_resolve(options, environ, directory);
    report_each(&options->warnings);
    struct alteration alteration = {options, members, replaces};
    struct alter_request asked = {.member = options->member,
                                  .member_name = options->member_name,
                                  .after = replaces ? NULL : members->items->after};
    struct control control = {.request = SCHEMA(alter_request),
                              .fields = &asked,
                              .most_ids = MAX_COSTLY_IDS,

                              .put_more = put_alteration,
                              .context = &alteration,
                              .servers = options->servers};
    return control_jobs(&control, ids, count);
}

int main(int argc, char **argv)
{
    AUTO_JOB_OPTIONS struct job_options options = {.source = FROM_QALTER};
    AUTO_MEMBERS member_list members = {0};
    struct arguments arguments = {.words = {.items = argv + 1, .count = (size_t)(argc - 1)}};
    struct error err;
    answer_standard_options(argc, argv, help);
    if (!job_options_parse(&options, &arguments, &err) || !members_build(&options, &members, &err))
        return report_misuse("%s", err.text);
    if (!arguments.operands.count)
        return report_usage(help);
    return alter(&options, &members, arguments.operands.items, (int)arguments.operands.count);
}

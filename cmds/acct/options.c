#include "cmds/acct/options.h"

#include <getopt.h>
#include <unistd.h>

const char qacct_help[] =
    "usage: qacct [filters] [--usage | --by KEYS | --sets | --html PAGE] [--format FORMAT]\n"
    "             [ID...] [FILE...]\n"
    "\n"
    "Lists the runs that have ended, or tells the story of the jobs named. It reads the server's\n"
    "records (your own, unless you are a manager), or else the logs and folders named.\n"
    "  --usage           the memory, cpus and time that each run asked for and used\n"
    "  --by KEYS         totals by user, group, account, project, queue, name, exit, node, day or\n"
    "                    month, or by several, as in --by node,exit\n"
    "  --sets            how often each member won, and how long sets and plain jobs waited\n"
    "  --html PAGE       write a page of charts to that file\n"
    "  --format FORMAT   table, csv, json, or swf for `quiver simulate`\n"
    "Filters; a LIST has commas between its values:\n"
    "  --since TIME, --until TIME   by a run's end: 2026-12, 2026-12-31, '2026-12-31 10:05' or 7d\n"
    "  --user LIST, --group LIST, --account LIST, --project LIST, --queue LIST\n"
    "  --name LIST       jobs' names, or patterns such as 'align*'\n"
    "  --set LIST        sets' ids, any, or none\n"
    "  --exit LIST       exit statuses, failed, or causes: ok, mem, walltime, cput, node, "
    "preempt,\n"
    "                    exit, hook, rerun\n"
    "  --job ID          a job, even if a file has that name\n";

/* The filters come first, and the labels first of those. */
enum option_code {
    OPTION_SINCE = LABEL_COUNT,
    OPTION_UNTIL,
    OPTION_NAME,
    OPTION_SET,
    OPTION_EXIT,
    OPTION_JOB,
    OPTION_USAGE,
    OPTION_BY,
    OPTION_SETS,
    OPTION_HTML,
    OPTION_FORMAT,
};

/* In the order of their codes. */
static const struct option long_options[] = {
    {"user", required_argument, NULL, LABEL_USER},
    {"group", required_argument, NULL, LABEL_GROUP},
    {"account", required_argument, NULL, LABEL_ACCOUNT},
    {"project", required_argument, NULL, LABEL_PROJECT},
    {"queue", required_argument, NULL, LABEL_QUEUE},
    {"since", required_argument, NULL, OPTION_SINCE},
    {"until", required_argument, NULL, OPTION_UNTIL},
    {"name", required_argument, NULL, OPTION_NAME},
    {"set", required_argument, NULL, OPTION_SET},
    {"exit", required_argument, NULL, OPTION_EXIT},
    {"job", required_argument, NULL, OPTION_JOB},
    {"usage", no_argument, NULL, OPTION_USAGE},
    {"by", required_argument, NULL, OPTION_BY},
    {"sets", no_argument, NULL, OPTION_SETS},
    {"html", required_argument, NULL, OPTION_HTML},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {0},
};

#define refuse(err, ...) fail_plain(err, E_BAD_VALUE, __VA_ARGS__)

static bool choose_view(struct qacct_options *options, enum view view, struct error *err)
{
    if (options->view != VIEW_RUNS)
        return refuse(err, "give only one of --by, --usage, --sets, --html and --format swf");
    options->view = view;
    return true;
}

static bool take_format(struct qacct_options *options, const char *name, struct error *err)
{
    static const char *const names[] = {
        [LAYOUT_TABLE] = "table", [LAYOUT_CSV] = "csv", [LAYOUT_JSON] = "json"};
    for (enum layout layout = 0; layout < COUNT_OF(names); layout++) {
        if (text_equal(name, names[layout])) {
            options->layout = layout;
            options->has_layout = true;
            return true;
        }
    }
    return text_equal(name, "swf")
               ? choose_view(options, VIEW_SWF, err)
               : refuse(err, "--format takes table, csv, json or swf, not '%s'", name);
}

static bool take_time(struct filter *filter, int code, const char *text, struct error *err)
{
    int64_t first = 0, after = 0;
    if (!filter_time_parse(text, time(NULL), &first, &after))
        return refuse(
            err, "'%s' is not a time such as 2026-12, 2026-12-31, '2026-12-31 10:05' or 7d", text);
    if (code == OPTION_SINCE)
        filter->since = first;
    else
        filter->until = after;
    return !filter->until || filter->since < filter->until ||
           refuse(err, "--since is later than --until");
}

/* An empty value is one too. */
static strings split_list(const char *text)
{
    strings values = {0};
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; rest;)
        vec_push(&values, xstrdup(text_trim(strsep(&rest, ","))));
    return values;
}

static bool take_grouping(struct qacct_options *options, const char *text, struct error *err)
{
    AUTO_STRINGS strings keys = split_list(text);
    vec_each(key, &keys)
        if (!grouping_add(&options->by, *key, err))
            return false;
    return options->view == VIEW_TOTALS || choose_view(options, VIEW_TOTALS, err);
}

static bool take_id(jobid_list *ids, const char *text)
{
    struct jobid id;
    if (!jobid_parse(text, &id)) {
        jobid_free(&id);
        return false;
    }
    vec_push(ids, id);
    return true;
}

static bool take_sets(struct filter *filter, const char *text)
{
    AUTO_STRINGS strings values = split_list(text);
    vec_each(value, &values) {
        if (text_equal(*value, "any") || text_equal(*value, "none"))
            vec_push(&filter->set_kinds, xstrdup(*value));
        else if (!take_id(&filter->sets, *value))
            return false;
    }
    return true;
}

static bool take_exits(struct filter *filter, const char *text, struct error *err)
{
    AUTO_STRINGS strings values = split_list(text);
    vec_each(value, &values) {
        int64_t status = 0;
        enum end_cause cause = END_OK;
        /* qselect, qresub and retry write a status as exit:42. */
        const char *number = *value + (text_starts_with(*value, "exit:") ? strlen("exit:") : 0);
        if (!text_to_int(number, &status) && !text_equal(*value, "failed") &&
            !end_cause_parse(*value, &cause))
            return refuse(err, "--exit takes numbers, failed, or causes such as mem, not '%s'",
                          text);
        if (cause == END_DELETED)
            return refuse(err, "a run's record does not tell a deletion from a signal: "
                               "give --exit 265,271, which are SIGKILL and SIGTERM");
        vec_push(&filter->exits, xstrdup(number));
    }
    return true;
}

/* The whole too, since an account may hold a comma. */
static void take_names(strings *names, const char *text)
{
    AUTO_STRINGS strings values = split_list(text);
    vec_each(value, &values)
        vec_push(names, xstrdup(*value));
    if (!strings_contain(names, text))
        vec_push(names, xstrdup(text));
}

static bool take_option(struct qacct_options *options, int code, const char *value,
                        struct error *err)
{
    struct filter *filter = &options->filter;
    switch (code) {
    case OPTION_SINCE:
    case OPTION_UNTIL:
        return take_time(filter, code, value, err);
    case OPTION_SET:
        return take_sets(filter, value) ||
               refuse(err, "--set takes job ids, any or none, not '%s'", value);
    case OPTION_EXIT:
        return take_exits(filter, value, err);
    case OPTION_NAME:
        take_names(&filter->names, value);
        return true;
    case OPTION_USAGE:
        return choose_view(options, VIEW_USAGE, err);
    case OPTION_JOB:
        return take_id(&filter->jobs, value) || refuse(err, "'%s' is not a job id", value);
    case OPTION_BY:
        return take_grouping(options, value, err);
    case OPTION_SETS:
        return choose_view(options, VIEW_SETS, err);
    case OPTION_HTML:
        options->page_path = value;
        return choose_view(options, VIEW_PAGE, err);
    case OPTION_FORMAT:
        return take_format(options, value, err);
    default:
        take_names(&filter->labels[code], value);
        return true;
    }
}

static void note_filter(struct qacct_options *options, int code, const char *value)
{
    buf_separate(&options->filter_words, " ");
    buf_printf(&options->filter_words, "--%s ", long_options[code].name);
    text_add_shell_word(&options->filter_words, value);
}

/* A day's file is named like a job, so what exists is a file. */
static void take_operand(struct qacct_options *options, const char *operand)
{
    if (access(operand, F_OK) == 0 || !take_id(&options->filter.jobs, operand))
        vec_push(&options->paths, xstrdup(operand));
    else
        note_filter(options, OPTION_JOB, operand);
}

bool qacct_options_read(struct qacct_options *options, int argc, char **argv, struct error *err)
{
    bool filtered = false;
    for (int code; (code = getopt_long(argc, argv, ":", long_options, NULL)) != -1;) {
        if (code == '?' && optopt > OPTION_FORMAT)
            return refuse(err, "unknown option -%c", optopt);
        if (code == '?' || code == ':')
            return refuse(err, "%s %s", code == '?' ? "unknown option" : "no value after",
                          argv[optind - 1]);
        if (!take_option(options, code, optarg, err))
            return false;
        if (code <= OPTION_JOB)
            note_filter(options, code, optarg);
        filtered = filtered || code < OPTION_JOB;
    }
    for (int i = optind; i < argc; i++)
        take_operand(options, argv[i]);
    if (options->view == VIEW_RUNS && options->filter.jobs.count && !filtered)
        options->view = VIEW_EVENTS;
    bool has_own_format = options->view == VIEW_PAGE || options->view == VIEW_SWF;
    return !has_own_format || !options->has_layout ||
           refuse(err, "give only one of --html, --format swf, --format table, --format csv and "
                       "--format json");
}

void qacct_options_free(struct qacct_options *options)
{
    filter_free(&options->filter);
    buf_free(&options->filter_words);
    strings_free(&options->paths);
}

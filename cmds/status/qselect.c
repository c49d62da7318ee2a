/* qselect prints the ids of the jobs that meet all of its options. */
#include <getopt.h>
#include <inttypes.h>
#include <time.h>

#include "cmds/cli/output.h"
#include "cmds/status/criteria.h"
#include "cmds/status/end_filter.h"
#include "cmds/status/queries.h"
#include "common/client/date_time.h"
#include "common/pbs/resource.h"
#include "common/render/values.h"

static const char help[] =
    "usage: qselect [-a [op]date_time] [-A account_string] [-c [op]interval]\n"
    "\t[-h hold_list] [-H] [-J] [-l resource_list] [-N name] [-p [op]priority]\n"
    "\t[-q destination] [-r y|n] [-s states] [-t subopt[op]date_time] [-T] [-P project_name]\n"
    "\t[-x] [-u user_name] [--exit cause]\n"
    "       qselect --version\n"
    "\n"
    "Prints the ids of the jobs that meet every option.\n"
    "  op          .eq. .ne. .lt. .le. .gt. or .ge., as in -l ncpus.gt.1\n"
    "  date_time   [[CC]YY]MMDDhhmm[.SS]\n"
    "  subopt      a Execution_Time, c ctime, e etime, m mtime, q qtime, s stime, t "
    "estimated start\n"
    "  -N NAME     by name, or by a pattern such as 'align-*'\n"
    "  --exit LIST those that ended so: mem, walltime, node, exit:42, deleted, failed, ok\n"
    "  -x          finished jobs too\n"
    "  -H          only finished jobs\n"
    "  -J          only arrays\n"
    "  -T          subjobs in place of their arrays\n"
    "  -W job_set  only job sets\n";

struct qselect {
    criteria criteria;
    struct end_filter ends; /* if the query asks for outcomes */
    bool arrays_only;
    const char *destination;
    struct job_query query;
    struct client client;
    struct output output;
};

static bool require(struct qselect *qselect, enum criterion_kind kind, enum job_attribute attribute,
                    const char *value)
{
    vec_push(&qselect->criteria, (struct criterion){.kind = kind,
                                                    .attribute = job_attributes[attribute].name,
                                                    .relation = EQUAL,
                                                    .type = job_attributes[attribute].type,
                                                    .value = xstrdup(value)});
    return *value;
}

static struct criterion *last_criterion(const struct qselect *qselect)
{
    return &qselect->criteria.items[qselect->criteria.count - 1];
}

/* `text` is [op]value. */
static bool require_relation(struct qselect *qselect, enum job_attribute attribute,
                             const char *text)
{
    unsigned relation = EQUAL;
    int64_t amount = 0;
    relation_scan(&text, &relation);
    require(qselect, CRITERION_COMPARE, attribute, text);
    last_criterion(qselect)->relation = relation;
    return *text && *text != '.' && value_parse(job_attributes[attribute].type, text, &amount);
}

/* Without a year it is this year's, even if it has passed. */
static bool parse_time(const char *text, time_t *when)
{
    AUTO_BUF struct buf whole = {0};
    size_t digits = strcspn(text, ".");
    if (digits == strlen("MMDDhhmm"))
        add_local_time(&whole, "%Y", time(NULL));
    buf_add_text(&whole, text);
    return digits >= strlen("MMDDhhmm") && date_time_parse(buf_text(&whole), time(NULL), when);
}

static bool require_time(struct qselect *qselect, char letter, const char *text)
{
    static const char letters[] = "acemqst";
    static const enum job_attribute attributes[] = {
        JOB_EXECUTION_TIME, JOB_CTIME, JOB_ETIME, JOB_MTIME, JOB_QTIME, JOB_STIME, JOB_ESTIMATED};
    const char *found = strchr(letters, letter);
    struct criterion criterion = {.type = TYPE_TIME, .relation = EQUAL};
    time_t when = 0;
    relation_scan(&text, &criterion.relation);
    if (!found || !parse_time(text, &when))
        return false;
    criterion.attribute = job_attributes[attributes[found - letters]].name;
    criterion.resource = letter == 't' ? xstrdup("start_time") : NULL;
    criterion.value = xasprintf("%" PRId64, (int64_t)when);
    vec_push(&qselect->criteria, criterion);
    return true;
}

static bool take_option(struct qselect *qselect, int letter, const char *value)
{
    switch (letter) {
    case 'a':
        return require_time(qselect, 'a', value);
    case 't':
        return *value && require_time(qselect, *value, value + 1);
    case 'A':
        return require(qselect, CRITERION_COMPARE, JOB_ACCOUNT, value);
    case 'N':
        return require(qselect, strpbrk(value, "*?[") ? CRITERION_PATTERN : CRITERION_COMPARE,
                       JOB_NAME, value);
    case 'P':
        return require(qselect, CRITERION_COMPARE, JOB_PROJECT, value);
    case 'r':
        return require(qselect, CRITERION_COMPARE, JOB_RERUNABLE, value) &&
               (text_equal(value, "y") || text_equal(value, "n"));
    case 'c':
        return require_relation(qselect, JOB_CHECKPOINT, value);
    case 'p':
        return require_relation(qselect, JOB_PRIORITY, value);
    case 'h':
        return require(qselect, CRITERION_SAME_LETTERS, JOB_HOLD_TYPES, value) &&
               !job_attributes[JOB_HOLD_TYPES].check(value);
    case 's':
        return require(qselect, CRITERION_ONE_OF, JOB_STATE, value) &&
               !value[strspn(value, "BEFHMQRSTUWX")];
    case 'W':
        return require(qselect, CRITERION_PRESENT, JOB_SET, value) && text_equal(value, "job_set");
    case 'l':
        return criteria_add_resources(&qselect->criteria, value);
    case 'u':
        add_user_names(&qselect->query.users, value);
        return qselect->query.users.count;
    case 'q':
        qselect->destination = value;
        return *value;
    case 'H':
        qselect->query.history = true;
        return require(qselect, CRITERION_ONE_OF, JOB_STATE, "FMX");
    default:
        qselect->query.history |= letter == 'x';
        qselect->query.subjobs |= letter == 'T';
        qselect->arrays_only |= letter == 'J';
        return true;
    }
}

static const char *expected_value(int letter)
{
    static const char *const hints[][2] = {
        {"a", "a time such as .lt.12312359"},
        {"t", "one of a, c, e, m, q, s and t, and a time, such as s.gt.12312359"},
        {"r", "y or n"},
        {"c", "a checkpoint interval such as .eq.u"},
        {"p", "a priority such as .gt.0"},
        {"h", "letters among u, o and s, or n"},
        {"s", "letters of states, such as QH"},
        {"W", "job_set"},
        {"l", "a list such as ncpus.gt.1,mem.le.4gb"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (*hints[i][0] == letter)
            return hints[i][1];
    return "a name";
}

static bool require_end(struct qselect *qselect, const char *text)
{
    struct error err;
    qselect->query.any_history = qselect->query.outcomes = true;
    vec_push(&qselect->query.attributes, xstrdup(job_attributes[JOB_EXIT_STATUS].name));
    if (end_filter_add(&qselect->ends, text, &err))
        return true;
    report("illegal --exit value: %s", err.text);
    return false;
}

static bool read_options(struct qselect *qselect, int argc, char **argv)
{
    static const struct option long_options[] = {{"exit", required_argument, NULL, 'e'}, {0}};
    for (int letter; (letter = getopt_long(argc, argv, "a:A:c:h:HJl:N:p:P:q:r:s:t:Tu:W:x",
                                           long_options, NULL)) != -1;) {
        if (letter == '?' || (letter == 'e' && !require_end(qselect, optarg)))
            return false;
        if (letter == 'e' || take_option(qselect, letter, optarg))
            continue;
        report("illegal -%c value: '%.80s' should be %s", letter, optarg, expected_value(letter));
        return false;
    }
    if (optind < argc)
        report("unexpected argument %.80s: qselect takes only options", argv[optind]);
    return optind == argc;
}

/* Gives a resource's criterion the type and the spelling of its definition. */
static bool resolve(struct criterion *criterion, const resource_table *resources, struct error *err)
{
    const struct resource *resource = resource_find(resources, criterion->resource);
    int64_t amount = 0;
    if (!resource)
        return fail_with(err, E_UNKNOWN_RESOURCE, " Resource_List.%s", criterion->resource);
    if (!value_parse(resource->type, criterion->value, &amount))
        return fail_with(err, E_BAD_VALUE, " Resource_List.%s: expected %s", resource->name,
                         value_type_hint(resource->type));
    free(criterion->resource);
    criterion->resource = xstrdup(resource->name);
    criterion->type = resource->type;
    return true;
}

static bool resolve_resources(struct qselect *qselect, struct error *err)
{
    resource_table resources = resources_create();
    bool valid = true;
    vec_each(criterion, &qselect->criteria) {
        if (!valid || !text_equal(criterion->attribute, job_attributes[JOB_RESOURCE_LIST].name))
            continue;
        if (!resource_find(&resources, criterion->resource)) {
            AUTO_MESSAGE struct message *reply =
                query_object(&qselect->client, KIND_RESOURCE, NULL, err);
            define_listed_resources(reply, &resources);
        }
        valid = resolve(criterion, &resources, err);
    }
    resources_free(&resources);
    return valid;
}

static void print_page(void *context, wire_list jobs)
{
    struct qselect *qselect = context;
    wire_each(item, jobs) {
        struct listed_job job = READ(listed_job, item);
        if ((qselect->arrays_only && !strchr(job.id, '[')) ||
            (qselect->query.subjobs && strstr(job.id, "[]")) ||
            (qselect->query.outcomes && !end_filter_passes(&qselect->ends, &job)))
            continue;
        if (criteria_match(&qselect->criteria, job.attributes)) {
            buf_add_text(&qselect->output.out, job.id);
            buf_add_char(&qselect->output.out, '\n');
        }
    }
    output_flush(&qselect->output);
}

/* The column of a search that holds what the criterion compares, or NULL. */
static const char *column_of(const struct criterion *criterion, bool subjobs)
{
    static const char *const columns[JOB_ATTRIBUTE_COUNT] = {
        [JOB_NAME] = "name",     [JOB_PROJECT] = "project", [JOB_CTIME] = "created",
        [JOB_QTIME] = "queued",  [JOB_ETIME] = "eligible",  [JOB_STIME] = "started",
        [JOB_MTIME] = "finished"};
    enum job_attribute which = attribute_find(KIND_JOB, criterion->attribute) - job_attributes;
    if (criterion->kind == CRITERION_PATTERN)
        return NULL;
    /* A subjob has a start of its own. */
    return criterion->relation == UNEQUAL || (which == JOB_STIME && subjobs) ? NULL
                                                                             : columns[which];
}

/* A time that is not set is 0 in its column, and meets no criterion. */
static void put_condition(struct writer *out, const char *column, struct criterion *criterion)
{
    if (criterion->type != TYPE_TIME) {
        put_text_condition(out, column, &(strings){.items = &criterion->value, .count = 1});
        return;
    }
    unsigned relation = criterion->relation;
    int64_t when = value_amount(TYPE_TIME, criterion->value), strict = !(relation & EQUAL);
    PUT_PART(out, NULL, search_condition,
             {.column = column,
              .least = GIVEN(relation & LESS ? 1 : when + strict),
              .most = {!(relation & GREATER), when - strict}});
}

/* History has an index of the jobs that did not succeed. An array's state does not tell that of
 * its subjobs. */
static bool narrows_to_failures(const struct qselect *qselect)
{
    vec_each(status, &qselect->ends.statuses)
        if (*status == 0)
            return false;
    return qselect->query.outcomes && !qselect->query.subjobs && !qselect->ends.causes[END_OK];
}

/* Spares the server the jobs that the criteria would leave out. */
static void narrow_query(struct qselect *qselect)
{
    struct job_query *query = &qselect->query;
    size_t conditions = 0;
    if (narrows_to_failures(qselect)) {
        AUTO_STRINGS strings states = text_split("failed,deleted,aborted", ',');
        put_list(&query->where, NULL);
        put_text_condition(&query->where, "state", &states);
        conditions++;
    }
    vec_each(criterion, &qselect->criteria) {
        const char *column = column_of(criterion, query->subjobs);
        if (criterion->kind == CRITERION_ONE_OF)
            query->states = criterion->value;
        if (!column || conditions == MAX_CONDITIONS)
            continue;
        if (!conditions++)
            put_list(&query->where, NULL);
        put_condition(&query->where, column, criterion);
    }
    if (conditions)
        put_end(&query->where);
}

static void select_jobs(struct qselect *qselect)
{
    struct error err;
    AUTO_FREE char *queue = destination_queue(&qselect->client, qselect->destination);
    qselect->query.queue = queue;
    /* No names at all would ask for every attribute. */
    vec_push(&qselect->query.attributes, xstrdup(job_attributes[JOB_STATE].name));
    vec_each(criterion, &qselect->criteria)
        vec_push(&qselect->query.attributes, xstrdup(criterion->attribute));
    narrow_query(qselect);
    if (resolve_resources(qselect, &err) &&
        query_jobs(&qselect->client, &qselect->query, print_page, qselect, &err))
        return;
    output_failure(&qselect->output, error_exit_status(err.code), "qselect: %s",
                   err.code == E_UNKNOWN_QUEUE ? "Unknown queue destination" : err.text);
}

int main(int argc, char **argv)
{
    struct qselect qselect = {.destination = ""};
    answer_standard_options(argc, argv, help);
    argv[0] = "qselect"; /* for getopt's messages */
    if (read_options(&qselect, argc, argv)) {
        qselect.client = cli_open();
        select_jobs(&qselect);
        client_close(&qselect.client);
    } else {
        qselect.output.status = point_to_help();
    }
    criteria_free(&qselect.criteria);
    end_filter_free(&qselect.ends);
    job_query_free(&qselect.query);
    return output_end(&qselect.output);
}

#include "common/client/job_options.h"

#include <inttypes.h>
#include <strings.h>

#include "common/client/date_time.h"
#include "common/client/member_words.h"
#include "common/client/option_lists.h"
#include "common/client/repeats.h"
#include "common/pbs/jobid.h"

#define SHARED_LETTERS "aAcejklLmMNopPrRSuW"
#define refuse(err, ...) fail_plain(err, E_BAD_VALUE, __VA_ARGS__)

/* Options that set one attribute to their value. */
static const struct {
    char letter;
    enum job_attribute attribute;
} plain_options[] = {
    {'A', JOB_ACCOUNT},   {'c', JOB_CHECKPOINT},   {'e', JOB_ERROR_PATH},  {'h', JOB_HOLD_TYPES},
    {'j', JOB_JOIN_PATH}, {'k', JOB_KEEP_FILES},   {'m', JOB_MAIL_POINTS}, {'M', JOB_MAIL_USERS},
    {'N', JOB_NAME},      {'o', JOB_OUTPUT_PATH},  {'p', JOB_PRIORITY},    {'P', JOB_PROJECT},
    {'S', JOB_SHELL},     {'R', JOB_REMOVE_FILES}, {'u', JOB_USER_LIST},
};

/* Options that another qsub has. */
static const struct {
    char letter;
    const char *advice;
} foreign_options[] = {
    {'X', "Quiver does not forward X11"},
    {'F', "write the script's arguments after its name"},
    {'t', "submit an array with -J"},
    {'w', "set the working directory with -d"},
};

const char *job_options_get(const struct job_options *options, enum job_attribute attribute)
{
    return settings_get(&options->attributes, job_attributes[attribute].name);
}

const struct setting *job_options_find(const struct job_options *options,
                                       enum job_attribute attribute)
{
    return settings_find(&options->attributes, job_attributes[attribute].name);
}

static enum rank rank_of(const struct job_options *options)
{
    return options->source == FROM_DIRECTIVE ? RANK_SCRIPT : RANK_COMMAND_LINE;
}

void job_options_set(struct job_options *options, enum job_attribute attribute, const char *value)
{
    settings_set(&options->attributes, job_attributes[attribute].name, value)->rank =
        rank_of(options);
}

void job_options_unset(struct job_options *options, enum job_attribute attribute)
{
    free(settings_take(&options->attributes, job_attributes[attribute].name));
}

static void replace(char **slot, char *text)
{
    free(*slot);
    *slot = text;
}

static bool unsets(const struct job_options *options, const char *text)
{
    return options->source == FROM_QALTER && !*text;
}

static bool clears(enum job_attribute attribute, const char *text)
{
    return !*text &&
           (attribute_adds_up(job_attributes[attribute].name) || attribute == JOB_GROUP_LIST ||
            attribute == JOB_USER_LIST || attribute == JOB_WALLTIME_FORMULA);
}

static bool set_checked(struct job_options *options, enum job_attribute which, const char *text,
                        struct error *err)
{
    const struct attribute *attribute = &job_attributes[which];
    if (options->source != FROM_QALTER && clears(which, text)) {
        job_options_unset(options, which);
        return true;
    }
    bool unsetting = unsets(options, text) && which != JOB_NAME;
    AUTO_FREE char *value = unsetting ? xstrdup("") : attribute_parse(attribute, text, err);
    if (!value)
        return refuse(err, "%s", err->text + strlen(error_phrase(err->code)) + 1);
    AUTO_FREE char *sum = attribute_repeat(attribute->name, job_options_get(options, which), value);
    job_options_set(options, which, sum);
    return true;
}

static bool set_start_time(struct job_options *options, const char *text, struct error *err)
{
    time_t when = 0;
    if (unsets(options, text)) {
        job_options_set(options, JOB_EXECUTION_TIME, "");
        return true;
    }
    if (!date_time_parse(text, time(NULL), &when))
        return refuse(err, "'%.80s' is not a time of the form [[[[CC]YY]MM]DD]hhmm[.SS]", text);
    AUTO_FREE char *seconds = xasprintf("%" PRId64, (int64_t)when);
    job_options_set(options, JOB_EXECUTION_TIME, seconds);
    return true;
}

static bool set_array(struct job_options *options, const char *text, struct error *err)
{
    const char *percent = strchrnul(text, '%');
    AUTO_FREE char *indices = xmemdup(text, (size_t)(percent - text));
    AUTO_RANGESET rangeset set = {0};
    int64_t most = 0;
    if (!rangeset_parse(indices, &set) ||
        (*percent && (!text_to_int(percent + 1, &most) || most < 0)))
        return refuse(err, "'%.80s' should be like 1-10, 1-10:2, 1,5,9-12 or 1-100%%4", text);
    job_options_set(options, JOB_ARRAY_SUBMITTED, text);
    return true;
}

static bool add_resources(struct job_options *options, const char *text, struct error *err)
{
    AUTO_SETTINGS settings given = {0};
    if (!resource_list_parse(text, &given, err))
        return false;
    vec_each(resource, &given) {
        const char *earlier = settings_get(&options->resources, resource->name);
        /* OpenPBS would keep the first, so a script that came from there may mean that one. */
        if (options->source == FROM_DIRECTIVE && earlier && resource->value &&
            strcmp(earlier, resource->value) != 0 && strcasecmp(resource->name, "nfilter") != 0)
            vec_push(&options->warnings, xasprintf("%.80s=%.80s replaces the earlier %.80s",
                                                   resource->name, resource->value, earlier));
        resource->rank = rank_of(options);
        resources_repeat(&options->resources, resource);
    }
    return options->resources.count <= MAX_SETTINGS ||
           refuse(err, "a job may name at most %d resources", MAX_SETTINGS);
}

static void forget_members(struct job_options *options)
{
    vec_each(member, &options->members)
        settings_free(member);
    vec_free(&options->members);
}

static bool add_member(struct job_options *options, const char *text, struct error *err)
{
    AUTO_SETTINGS settings given = {0};
    enum rank rank = rank_of(options) + 1;
    if (!*text || (options->members.count && options->members.items->items->rank < rank))
        forget_members(options);
    if (!*text)
        return true;
    if (options->members.count == MAX_MEMBERS)
        return refuse(err, "a job set may have at most %d members", MAX_MEMBERS);
    if (strncasecmp(text, "tasks=", strlen("tasks=")) == 0)
        return refuse(err, "-L adds a member to a job set, and Torque's -L tasks= is not "
                           "supported. Write -l select=N:ncpus=C");
    if (!resource_list_parse(text, &given, err))
        return false;
    vec_push(&options->members, (settings){0});
    settings *member = &options->members.items[options->members.count - 1];
    vec_each(resource, &given) {
        resource->rank = rank;
        if (!member_words_add(member, resource, err))
            return false;
    }
    const struct setting *queue = settings_find(member, "queue");
    const struct setting *after = settings_find(member, "after");
    int64_t seconds = 0;
    if (after && !(after->value && value_parse(TYPE_DURATION, after->value, &seconds)))
        return refuse(err, "after= should be %s", value_type_hint(TYPE_DURATION));
    if (!queue)
        return true;
    if (!queue->value || !*queue->value)
        return refuse(err, "queue= should be the name of a queue");
    AUTO_FREE char *name = destination_parse(queue->value, NULL, err);
    return name != NULL;
}

/* The command line's also beats the queues of a script's members. */
static bool set_queue(struct job_options *options, const char *text, struct error *err)
{
    AUTO_FREE char *name = destination_parse(text, NULL, err);
    replace(&options->queue, xstrdup(text));
    vec_each(member, &options->members) {
        const struct setting *own = settings_find(member, "queue");
        if (own && own->rank < rank_of(options))
            settings_set(member, "queue", text);
    }
    return name != NULL;
}

/* block and job_set are for qsub itself. */
static bool check_own_attribute(const struct setting *given, struct error *err)
{
    AUTO_JOBID struct jobid id = {0};
    int64_t flag = 0;
    if (strcasecmp(given->name, "block") == 0 && !value_parse(TYPE_BOOLEAN, given->value, &flag))
        return refuse(err, "block: '%.80s' should be true or false", given->value);
    if (strcasecmp(given->name, "job_set") == 0 && !jobid_parse(given->value, &id))
        return refuse(err, "job_set: '%.80s' should be a job id", given->value);
    return true;
}

static bool add_attributes(struct job_options *options, const char *text, struct error *err)
{
    AUTO_SETTINGS settings list = {0};
    if (!attribute_list_parse(text, &list, err))
        return false;
    vec_each(given, &list) {
        const struct attribute *attribute = attribute_find(KIND_JOB, given->name);
        bool settable = attribute && attribute->set_by != ROLE_NOBODY;
        if (settable ? !set_checked(options, attribute - job_attributes, given->value, err)
                     : !check_own_attribute(given, err))
            return false;
        if (!settable)
            settings_set(&options->attributes, given->name, given->value);
    }
    return options->attributes.count <= MAX_SETTINGS ||
           refuse(err, "a job may have at most %d attributes", MAX_SETTINGS);
}

/* A failure's text is the cause alone. */
static bool apply_value(struct job_options *options, int letter, const char *value,
                        struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(plain_options); i++)
        if (plain_options[i].letter == letter)
            return set_checked(options, plain_options[i].attribute, value, err);
    switch (letter) {
    case 'a':
        return set_start_time(options, value, err);
    case 'C':
        replace(&options->prefix, xstrdup(value));
        return options->source == FROM_QSUB || refuse(err, "it works on the command line alone");
    case 'd':
        job_options_set(options, JOB_WORKING_DIRECTORY, value);
        return *value || refuse(err, "it is empty");
    case 'J':
        return set_array(options, value, err);
    case 'l':
        return add_resources(options, value, err);
    case 'L':
        return add_member(options, value, err);
    case 'r':
        job_options_set(options, JOB_RERUNABLE, *value == 'y' ? "True" : "False");
        return text_equal(value, "y") || text_equal(value, "n") ||
               refuse(err, "'%.80s' should be y or n", value);
    case 'v':
        if (*value)
            vec_push(&options->variables, xstrdup(value));
        else
            strings_free(&options->variables);
        return true;
    default:
        return add_attributes(options, value, err);
    }
}

static bool apply(struct job_options *options, int letter, const char *value, struct error *err)
{
    if (letter == 'q')
        return set_queue(options, value, err);
    if (letter == 'N' && strlen(value) > MAX_JOB_NAME)
        return refuse(err, "Job name is too long : it may have %d characters", MAX_JOB_NAME);
    return apply_value(options, letter, value, err) ||
           refuse(err, "illegal -%c value: %s", letter, err->text);
}

/* -f asks qsub to stay in the foreground, which it always does. */
static void apply_flag(struct job_options *options, int letter)
{
    struct error err;
    if (letter == 'h')
        set_checked(options, JOB_HOLD_TYPES, "u", &err);
    if (letter == 'I')
        job_options_set(options, JOB_INTERACTIVE, "True");
    options->whole_environment |= letter == 'V';
    options->whole_nodes |= letter == 'n';
    options->silent |= letter == 'z';
}

static bool refuse_letter(const struct job_options *options, char letter, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(foreign_options); i++)
        if (foreign_options[i].letter == letter && options->source != FROM_QALTER)
            return refuse(err, "option -%c is not supported: %s", letter,
                          foreign_options[i].advice);
    return refuse(err, "invalid option -- '%c'", letter);
}

/* Reads the word at `*at`, such as -hV, -Nname or -N, and moves on to a value that stands apart. */
static bool parse_letters(struct job_options *options, const struct arguments *line, size_t *at,
                          struct error *err)
{
    bool altering = options->source == FROM_QALTER;
    const char *word = line->words.items[*at], *letter = word + 1;
    for (; *letter && !altering && strchr("fhInVz", *letter); letter++)
        apply_flag(options, *letter);
    if (!*letter)
        return true;
    if (!strchr(altering ? SHARED_LETTERS "h" : SHARED_LETTERS "CdJqv", *letter))
        return refuse_letter(options, *letter, err);
    if (!letter[1] && ++*at == line->words.count)
        return refuse(err, "option requires an argument -- '%c'", *letter);
    char **forms = line->lists && strchr("lLvW", *letter) ? line->lists : line->words.items;
    return apply(options, *letter, forms[*at] + (letter[1] ? letter + 1 - word : 0), err);
}

/* Reads qsub's --dry-run or qalter's --member at `*at`. The name may be cut short. */
static bool parse_long_option(struct job_options *options, const strings *words, size_t *at,
                              struct error *err)
{
    bool altering = options->source == FROM_QALTER;
    const char *word = words->items[*at], *sign = strchrnul(word, '=');
    if (strncmp(word, altering ? "--member" : "--dry-run", (size_t)(sign - word)) != 0)
        return refuse(err, "unrecognized option '%.80s'", word);
    if (!altering) {
        options->dry_run = true;
        return !*sign || refuse(err, "option '--dry-run' takes no value");
    }
    if (!*sign && ++*at == words->count)
        return refuse(err, "option '--member' requires an argument");
    return member_option_parse(*sign ? sign + 1 : words->items[*at], &options->member,
                               &options->member_name, err);
}

/* It reads as getopt_long would, which cannot serve because its state is global. */
bool job_options_parse(struct job_options *options, struct arguments *line, struct error *err)
{
    char **words = line->words.items;
    size_t at = 0, passed = 0; /* qalter's operands so far, which are gathered at the front */
    for (; at < line->words.count && !line->after_dashes; at++) {
        bool is_option = words[at][0] == '-' && words[at][1];
        if (!is_option && options->source != FROM_QALTER)
            break;
        if (!is_option)
            words[passed++] = words[at];
        else if (text_equal(words[at], "--"))
            line->after_dashes = true;
        else if (words[at][1] == '-' ? !parse_long_option(options, &line->words, &at, err)
                                     : !parse_letters(options, line, &at, err))
            return false;
    }
    if (passed)
        memmove(words + at - passed, words, passed * sizeof *words);
    line->operands =
        (strings){.items = words + at - passed, .count = line->words.count - at + passed};
    return true;
}

static void give_way(struct job_options *options, enum job_attribute weaker,
                     enum job_attribute stronger)
{
    if (setting_outranks(job_options_find(options, stronger), job_options_find(options, weaker)))
        job_options_unset(options, weaker);
}

static void drop_outranked(struct job_options *options)
{
    const char *join = job_options_get(options, JOB_JOIN_PATH);
    if (join && !text_equal(join, "n"))
        give_way(options, JOB_JOIN_PATH, text_equal(join, "oe") ? JOB_ERROR_PATH : JOB_OUTPUT_PATH);
    give_way(options, JOB_SANDBOX, JOB_WORKING_DIRECTORY);
}

static bool requests(const struct job_options *options, const char *resource)
{
    vec_each(member, &options->members)
        if (settings_find(member, resource))
            return true;
    return settings_find(&options->resources, resource) != NULL;
}

/* Torque's -n. Its nodes= means hosts that differ, which a place of our own must say again. */
static bool ask_whole_nodes(struct job_options *options, struct error *err)
{
    if (!requests(options, "select") && !requests(options, "nodes"))
        return refuse(err, "-n needs -l select or -l nodes");
    if (requests(options, "place"))
        return refuse(err, "-n cannot be used together with place. Add :exclhost to that instead");
    settings_set(&options->resources, "place",
                 requests(options, "nodes") ? "scatter:exclhost" : "exclhost");
    return true;
}

static bool finish_array(struct job_options *options, struct error *err)
{
    AUTO_FREE char *indices = xstrdup(job_options_get(options, JOB_ARRAY_SUBMITTED));
    if (!indices)
        return true;
    if (text_equal(job_options_get(options, JOB_RERUNABLE), "False"))
        return refuse(err, " cannot submit non-rerunable Array Job");
    char *percent = strchr(indices, '%');
    if (!percent)
        return true;
    const struct setting *most = job_options_find(options, JOB_MAX_RUN_SUBJOBS);
    enum rank rank = job_options_find(options, JOB_ARRAY_SUBMITTED)->rank;
    if (most && most->rank == rank)
        return refuse(err, "multiple max_run_subjobs values found");
    if (!most || most->rank < rank)
        job_options_set(options, JOB_MAX_RUN_SUBJOBS, percent + 1);
    *percent = '\0';
    job_options_set(options, JOB_ARRAY_SUBMITTED, indices);
    return true;
}

bool job_options_finish(struct job_options *options, struct error *err)
{
    drop_outranked(options);
    return (!options->whole_nodes || ask_whole_nodes(options, err)) && finish_array(options, err);
}

void job_options_free(struct job_options *options)
{
    settings_free(&options->attributes);
    settings_free(&options->resources);
    forget_members(options);
    free(options->queue);
    strings_free(&options->servers);
    strings_free(&options->variables);
    free(options->prefix);
    strings_free(&options->warnings);
}

#include "common/pbs/attribute.h"

#include <limits.h>
#include <strings.h>

#include "common/base/time_text.h"
#include "common/pbs/policy_words.h"
#include "common/pbs/retry_causes.h"
#include "common/pbs/signals.h"

enum {
    MAX_LABEL = 1024
};

static bool made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static const char *check_name(const char *text)
{
    size_t size = text_name_span(text, "+-_.");
    return size && size <= MAX_JOB_NAME && !text[size]
               ? NULL
               : "at most 230 letters, digits and the characters + - _ .";
}

static const char *check_label(const char *text)
{
    return *text && strlen(text) <= MAX_LABEL ? NULL : "1 to 1024 characters";
}

static const char *check_signal(const char *text)
{
    struct warning warning;
    return warning_parse(text, &warning)
               ? NULL
               : "a signal that can be trapped and a time, such as USR1@5:00";
}

static const char *check_path(const char *text)
{
    return *text && strlen(text) < PATH_MAX ? NULL : "a path of less than 4096 characters";
}

static const char *check_absolute_path(const char *text)
{
    return *text == '/' ? check_path(text) : "an absolute path";
}

static const char *check_checkpoint(const char *text)
{
    return text_equal(text, "n") || text_equal(text, "u") ? NULL
                                                          : "n: Quiver does not checkpoint jobs";
}

static const char *check_holds(const char *text)
{
    return made_of(text, "uos") || text_equal(text, "n") ? NULL : "n, or any of u, o and s";
}

static const char *check_join(const char *text)
{
    return text_equal(text, "oe") || text_equal(text, "eo") || text_equal(text, "n")
               ? NULL
               : "oe, eo or n";
}

static const char *check_keep(const char *text)
{
    return (made_of(text, "oed") && strpbrk(text, "oe")) || text_equal(text, "n")
               ? NULL
               : "n, or any of o and e, with d for their destinations";
}

static const char *check_remove(const char *text)
{
    return made_of(text, "oe") ? NULL : "o, e or oe";
}

static const char *check_mail_points(const char *text)
{
    return (made_of(text, "abej") && strpbrk(text, "abe")) || text_equal(text, "n")
               ? NULL
               : "n, or any of a, b and e, with j for subjobs";
}

/* Addresses become sendmail's arguments and a header's value. */
static const char *check_mail_users(const char *text)
{
    bool valid = *text != '-' && !strstr(text, ",-") && !check_label(text) &&
                 !text[text_name_span(text, "@.,_+-='%")];
    return valid ? NULL : "mail addresses, separated by commas";
}

static const char *check_priority(const char *text)
{
    int64_t priority = value_amount(TYPE_LONG, text);
    return priority >= -1024 && priority <= 1023 ? NULL : "between -1024 and 1023";
}

static const char *check_count(const char *text)
{
    return *text == '-' ? "0 or more" : NULL;
}

static const char *check_time(const char *text)
{
    return *text != '-' && value_amount(TYPE_TIME, text) < YEAR_10000 ? NULL
                                                                      : "between 1970 and 9999";
}

/* PBS keeps the octal digits as a decimal number. */
static const char *check_umask(const char *text)
{
    return made_of(text, "01234567") && strlen(text) <= 3 ? NULL : "an octal mask such as 022";
}

static const char *check_sandbox(const char *text)
{
    return strcasecmp(text, "PRIVATE") == 0 || strcasecmp(text, "HOME") == 0 ? NULL
                                                                             : "PRIVATE or HOME";
}

static const char *check_staging(const char *text)
{
    AUTO_STRINGS strings files = text_split(text, ',');
    bool valid = files.count > 0;
    vec_each(file, &files) {
        const char *at = strchr(*file, '@'), *colon = at ? strchr(at, ':') : NULL;
        valid = valid && colon && at > *file && colon > at + 1 && colon[1];
    }
    return valid ? NULL : "a list of EXECUTION_PATH@HOST:STORAGE_PATH";
}

static const char *check_pick(const char *text)
{
    return text_equal(text, "order") || text_equal(text, "earliest_finish") ||
                   text_equal(text, "least_delay")
               ? NULL
               : "order, earliest_finish or least_delay";
}

static const char *check_run_criteria(const char *text)
{
    struct run_criteria criteria;
    return run_criteria_parse(text, &criteria)
               ? NULL
               : "start_one or finish_one, run_all or first_success, or one of each pair";
}

#define SHOWN(label, ...)                                                                          \
    {                                                                                              \
        .name = (label), .set_by = ROLE_NOBODY, __VA_ARGS__                                        \
    }
#define SET(label, ...)                                                                            \
    {                                                                                              \
        .name = (label), .set_by = ROLE_OWNER, __VA_ARGS__                                         \
    }
#define ANY_TIME .flags = ATTR_WHILE_RUNNING
#define ONCE .flags = ATTR_SUBMIT_ONLY

const struct attribute job_attributes[JOB_ATTRIBUTE_COUNT] = {
    [JOB_NAME] = SET("Job_Name", ANY_TIME, .fallback = "STDIN", .check = check_name),
    [JOB_OWNER] = SHOWN("Job_Owner"),
    [JOB_RESOURCES_USED] = SHOWN("resources_used", .flags = ATTR_RESOURCES),
    [JOB_STATE] = SHOWN("job_state"),
    [JOB_QUEUE] = SHOWN("queue"),
    [JOB_SERVER] = SHOWN("server"),
    [JOB_ACCOUNT] = SET("Account_Name", .check = check_label),
    [JOB_CHECKPOINT] = SET("Checkpoint", .fallback = "u", .check = check_checkpoint),
    [JOB_CTIME] = SHOWN("ctime", .type = TYPE_TIME),
    [JOB_DEPEND] = SET("depend"),
    [JOB_ERROR_PATH] = SET("Error_Path", ANY_TIME, .check = check_path),
    [JOB_EXEC_HOST] = SHOWN("exec_host"),
    [JOB_EXEC_VNODE] = SHOWN("exec_vnode"),
    [JOB_EXECUTION_TIME] = SET("Execution_Time", .type = TYPE_TIME, .check = check_time),
    [JOB_GROUP_LIST] = SET("group_list", .check = check_label),
    [JOB_HOLD_TYPES] = SET("Hold_Types", ANY_TIME, .check = check_holds),
    [JOB_INTERACTIVE] = SET("interactive", .type = TYPE_BOOLEAN, ONCE),
    [JOB_JOIN_PATH] = SET("Join_Path", .fallback = "n", .check = check_join),
    [JOB_KEEP_FILES] = SET("Keep_Files", .fallback = "n", .check = check_keep),
    [JOB_MAIL_POINTS] = SET("Mail_Points", ANY_TIME, .fallback = "a", .check = check_mail_points),
    [JOB_MAIL_USERS] = SET("Mail_Users", ANY_TIME, .check = check_mail_users),
    [JOB_MTIME] = SHOWN("mtime", .type = TYPE_TIME),
    [JOB_OUTPUT_PATH] = SET("Output_Path", ANY_TIME, .check = check_path),
    [JOB_PRIORITY] =
        SET("Priority", .type = TYPE_LONG, ANY_TIME, .fallback = "0", .check = check_priority),
    [JOB_QTIME] = SHOWN("qtime", .type = TYPE_TIME),
    [JOB_RERUNABLE] = SET("Rerunable", .type = TYPE_BOOLEAN, ANY_TIME, .fallback = "True"),
    [JOB_RESOURCE_LIST] = SHOWN("Resource_List", .flags = ATTR_RESOURCES),
    [JOB_SCHEDSELECT] = SHOWN("schedselect", .read_by = ROLE_OPERATOR),
    [JOB_STIME] = SHOWN("stime", .type = TYPE_TIME),
    [JOB_OBITTIME] = SHOWN("obittime", .type = TYPE_TIME),
    [JOB_SESSION_ID] = SHOWN("session_id", .type = TYPE_LONG),
    [JOB_SHELL] = SET("Shell_Path_List", .check = check_path),
    [JOB_JOBDIR] = SHOWN("jobdir"),
    [JOB_SANDBOX] = SET("sandbox", .check = check_sandbox),
    [JOB_STAGEIN] = SET("stagein", .check = check_staging),
    [JOB_STAGEOUT] = SET("stageout", .check = check_staging),
    [JOB_SUBSTATE] = SHOWN("substate", .type = TYPE_LONG),
    [JOB_USER_LIST] = SET("User_List", .check = check_label),
    [JOB_VARIABLE_LIST] = SHOWN("Variable_List", .read_by = ROLE_OWNER),
    [JOB_EUSER] = SHOWN("euser", .read_by = ROLE_OPERATOR),
    [JOB_EGROUP] = SHOWN("egroup", .read_by = ROLE_OPERATOR),
    [JOB_HASHNAME] = SHOWN("hashname", .read_by = ROLE_OPERATOR),
    [JOB_QUEUE_RANK] = SHOWN("queue_rank", .type = TYPE_LONG, .read_by = ROLE_OPERATOR),
    [JOB_QUEUE_TYPE] = SHOWN("queue_type", .read_by = ROLE_OPERATOR),
    [JOB_COMMENT] = {"comment", .set_by = ROLE_OPERATOR, ANY_TIME, .check = check_label},
    [JOB_ETIME] = SHOWN("etime", .type = TYPE_TIME),
    [JOB_UMASK] = SET("umask", .type = TYPE_LONG, .check = check_umask),
    [JOB_RUN_COUNT] = SHOWN("run_count", .type = TYPE_LONG),
    [JOB_ELIGIBLE_TIME] = {"eligible_time", TYPE_DURATION, ROLE_OPERATOR, ANY_TIME},
    [JOB_ACCRUE_TYPE] = SHOWN("accrue_type", .type = TYPE_LONG, .read_by = ROLE_MANAGER),
    [JOB_STAGEOUT_STATUS] = SHOWN("Stageout_status", .type = TYPE_LONG),
    [JOB_EXIT_STATUS] = SHOWN("Exit_status", .type = TYPE_LONG),
    [JOB_SUBMIT_ARGUMENTS] = SHOWN("Submit_arguments", .read_by = ROLE_OWNER),
    [JOB_EXECUTABLE] = SHOWN("executable", .read_by = ROLE_OWNER),
    [JOB_ARGUMENT_LIST] = SHOWN("argument_list", .read_by = ROLE_OWNER),
    [JOB_ARRAY] = SHOWN("array", .type = TYPE_BOOLEAN),
    [JOB_ARRAY_ID] = SHOWN("array_id"),
    [JOB_ARRAY_INDEX] = SHOWN("array_index", .type = TYPE_LONG),
    [JOB_ARRAY_STATE_COUNT] = SHOWN("array_state_count"),
    [JOB_ARRAY_SUBMITTED] = SET("array_indices_submitted", ONCE),
    [JOB_ARRAY_REMAINING] = SHOWN("array_indices_remaining"),
    [JOB_ESTIMATED] = SHOWN("estimated", .flags = ATTR_RESOURCES),
    [JOB_HISTORY_TIMESTAMP] = SHOWN("history_timestamp", .type = TYPE_LONG),
    [JOB_PROJECT] = SET("project", .fallback = "_pbs_project_default", .check = check_label),
    [JOB_RUN_VERSION] = SHOWN("run_version", .type = TYPE_LONG, .read_by = ROLE_OPERATOR),
    [JOB_SUBMIT_HOST] = SHOWN("Submit_Host"),
    [JOB_MAX_RUN_SUBJOBS] =
        SET("max_run_subjobs", .type = TYPE_LONG, ANY_TIME, .check = check_count),
    [JOB_PTIME] = SHOWN("ptime", .type = TYPE_TIME, .read_by = ROLE_MANAGER),
    [JOB_RESOURCES_RELEASED] = SHOWN("resources_released"),
    [JOB_RELEASED_LIST] =
        SHOWN("resource_released_list", .flags = ATTR_RESOURCES, .read_by = ROLE_OPERATOR),
    [JOB_REMOVE_FILES] = SET("Remove_Files", ANY_TIME, .check = check_remove),
    [JOB_WORKING_DIRECTORY] = SET("Working_Directory", .check = check_absolute_path),
    [JOB_SET] = SHOWN("job_set"),
    [JOB_SET_SIZE] = SHOWN("job_set_size", .type = TYPE_LONG),
    [JOB_SET_MEMBER] = SHOWN("job_set_member", .type = TYPE_LONG),
    [JOB_SET_PICK] = SET("job_set_pick", .check = check_pick),
    [JOB_RUN_CRITERIA] = SET("run_criteria", ONCE, .check = check_run_criteria),
    [JOB_WALLTIME_FORMULA] = SET("walltime_formula"),
    [JOB_RETRY] = SET("retry", ANY_TIME, .check = check_retry),
    [JOB_RETRY_LIMIT] = SET("retry_limit", .type = TYPE_LONG, ANY_TIME, .check = check_retry_limit),
    [JOB_RETRY_FACTOR] =
        SET("retry_factor", .type = TYPE_FLOAT, ANY_TIME, .check = check_retry_factor),
    [JOB_SIGNAL] = SET("signal", .check = check_signal),
    [JOB_FRONT] = {"front", .type = TYPE_BOOLEAN, .set_by = ROLE_OPERATOR},
    [JOB_TOPJOB_INELIGIBLE] = {"topjob_ineligible", .type = TYPE_BOOLEAN, .set_by = ROLE_MANAGER},
    [JOB_SUBMIT_DIRECTORY] = SET("Submit_Directory", .flags = ATTR_SUBMIT_ONLY | ATTR_HIDDEN,
                                 .fallback = "/", .check = check_absolute_path),
};

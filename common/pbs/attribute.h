/* The attributes of jobs, queues, nodes and the rest: name, type, and who may read and set each,
 * and when. These tables drive parsing, permissions, storage and the order of listings. */
#pragma once

#include "common/pbs/value.h"

enum {
    MAX_JOB_NAME = 230
};

enum object_kind {
    KIND_SERVER,
    KIND_SCHED,
    KIND_QUEUE,
    KIND_NODE,
    KIND_RESOURCE,
    KIND_HOOK,
    KIND_JOB,
};

/* Each may do all that those before it may. */
enum role {
    ROLE_ANYONE = 1,
    ROLE_OWNER,
    ROLE_OPERATOR,
    ROLE_MANAGER,
    ROLE_NOBODY,
};

enum attribute_flag {
    ATTR_RESOURCES = 1 << 0,     /* a group with a value per resource, of that resource's type */
    ATTR_WHILE_RUNNING = 1 << 1, /* a job's: may change after its start */
    ATTR_SUBMIT_ONLY = 1 << 2,   /* a job's: cannot change at all */
    ATTR_HIDDEN = 1 << 3,        /* stored, and never listed */
    ATTR_LIMITS = 1 << 4,        /* entries such as [u:bob=1]; see limit.h */
    ATTR_OLD_LIMIT = 1 << 5,     /* cannot be mixed with those */
};

struct attribute {
    const char *name;
    enum value_type type;
    enum role set_by;
    unsigned flags;
    const char *fallback; /* its value while it is unset */

    /* Beyond the type: NULL if the canonical text is fine, or else what it should have been. */
    const char *(*check)(const char *text);
    enum role read_by; /* 0 is anyone */
};

struct attribute_table {
    const struct attribute *items;
    size_t count;
};

/* In the order in which `qstat -f` prints them. */
enum job_attribute {
    JOB_NAME,
    JOB_OWNER,
    JOB_RESOURCES_USED,
    JOB_STATE,
    JOB_QUEUE,
    JOB_SERVER,
    JOB_ACCOUNT,
    JOB_CHECKPOINT,
    JOB_CTIME,
    JOB_DEPEND,
    JOB_ERROR_PATH,
    JOB_EXEC_HOST,
    JOB_EXEC_VNODE,
    JOB_EXECUTION_TIME,
    JOB_GROUP_LIST,
    JOB_HOLD_TYPES,
    JOB_INTERACTIVE,
    JOB_JOIN_PATH,
    JOB_KEEP_FILES,
    JOB_MAIL_POINTS,
    JOB_MAIL_USERS,
    JOB_MTIME,
    JOB_OUTPUT_PATH,
    JOB_PRIORITY,
    JOB_QTIME,
    JOB_RERUNABLE,
    JOB_RESOURCE_LIST,
    JOB_SCHEDSELECT,
    JOB_STIME,
    JOB_OBITTIME,
    JOB_SESSION_ID,
    JOB_SHELL,
    JOB_JOBDIR,
    JOB_SANDBOX,
    JOB_STAGEIN,
    JOB_STAGEOUT,
    JOB_SUBSTATE,
    JOB_USER_LIST,
    JOB_VARIABLE_LIST,
    JOB_EUSER,
    JOB_EGROUP,
    JOB_HASHNAME,
    JOB_QUEUE_RANK,
    JOB_QUEUE_TYPE,
    JOB_COMMENT,
    JOB_ETIME,
    JOB_UMASK,
    JOB_RUN_COUNT,
    JOB_ELIGIBLE_TIME,
    JOB_ACCRUE_TYPE,
    JOB_STAGEOUT_STATUS,
    JOB_EXIT_STATUS,
    JOB_SUBMIT_ARGUMENTS,
    JOB_EXECUTABLE,
    JOB_ARGUMENT_LIST,
    JOB_ARRAY,
    JOB_ARRAY_ID,
    JOB_ARRAY_INDEX,
    JOB_ARRAY_STATE_COUNT,
    JOB_ARRAY_SUBMITTED,
    JOB_ARRAY_REMAINING,
    JOB_ESTIMATED,
    JOB_HISTORY_TIMESTAMP,
    JOB_PROJECT,
    JOB_RUN_VERSION,
    JOB_SUBMIT_HOST,
    JOB_MAX_RUN_SUBJOBS,
    JOB_PTIME,
    JOB_RESOURCES_RELEASED,
    JOB_RELEASED_LIST,
    JOB_REMOVE_FILES,
    JOB_WORKING_DIRECTORY,
    JOB_SET,
    JOB_SET_SIZE,
    JOB_SET_MEMBER,
    JOB_SET_PICK,
    JOB_RUN_CRITERIA,
    JOB_WALLTIME_FORMULA,
    JOB_RETRY,
    JOB_RETRY_LIMIT,
    JOB_RETRY_FACTOR,
    JOB_SIGNAL,
    JOB_FRONT,
    JOB_TOPJOB_INELIGIBLE,
    JOB_SUBMIT_DIRECTORY,
    JOB_ATTRIBUTE_COUNT,
};

extern const struct attribute job_attributes[JOB_ATTRIBUTE_COUNT];

struct attribute_table attributes_of(enum object_kind kind);

/* Ignores letter case, and a ".RESOURCE" after the name of a group. NULL if undefined. */
const struct attribute *attribute_find(enum object_kind kind, const char *name);

/* The canonical form of a value for an attribute that is not a group, which the caller frees, or
 * NULL. */
char *attribute_parse(const struct attribute *attribute, const char *text, struct error *err);

const char *object_kind_name(enum object_kind kind);
bool object_kind_parse(const char *name, enum object_kind *kind);

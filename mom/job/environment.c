#include "mom/job/environment.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/table.h"
#include "common/net/conf.h"
#include "mom/contain/containment.h"
#include "mom/job/mpi.h"
#include "mom/job/node_variables.h"
#include "mom/layout.h"
#include "mom/start/variables.h"

#define THREADS "OMP_NUM_THREADS"

/* What `qsub -V` picks up inside another job, and this one may not have a value of its own for. */
static const char *const stale_prefixes[] = {
    "PBS_ARRAY_",    "PBS_JOB_SET",   "PBS_RETRY_CAUSE=", "PBS_ACCOUNT=",
    "PBS_WALLTIME=", "PBS_NODEFILE=", NODE_VARIABLES_NOTE};

enum origin {
    ORIGIN_DEFAULT,
    ORIGIN_INHERITED, /* by -V */
    ORIGIN_GIVEN,     /* by -v or the server */
    ORIGIN_NODE,      /* by this node or its hooks */
};

struct variable {
    char *setting;
    enum origin origin;
    UT_hash_handle hh;
};

/* Takes the setting. */
static struct variable *set(struct variable **table, char *setting)
{
    size_t name_size = strcspn(setting, "=");
    struct variable *variable = NULL;
    HASH_FIND(hh, *table, setting, name_size, variable);
    if (variable) {
        HASH_DEL(*table, variable);
        free(variable->setting);
    } else {
        variable = NEW(struct variable);
    }
    variable->setting = setting;
    variable->origin = ORIGIN_GIVEN;
    HASH_ADD_KEYPTR(hh, *table, setting, name_size, variable);
    return variable;
}

static bool is_stale(const char *setting)
{
    return text_starts_with_any(setting, stale_prefixes, COUNT_OF(stale_prefixes)) ||
           (text_starts_with(setting, MPI_HOST_FILE "=") && strstr(setting, "/" NODES_FOLDER "/"));
}

/* Those of -V end with an empty entry. What another job's node set was for that job alone. */
static void set_submitted(struct variable **table, struct bytes variables)
{
    const char *gap = variables.size ? memmem(variables.data, variables.size, "\0", 2) : NULL;
    size_t inherited_size = gap ? (size_t)(gap - variables.data) : 0;
    const char *enclosing = node_variables_find(variables);
    for (size_t at = 0; at < variables.size;) {
        size_t size = strnlen(variables.data + at, variables.size - at);
        char *setting = xmemdup(variables.data + at, size);
        bool inherited = at < inherited_size;
        if (strchr(setting, '=') && !is_stale(setting) &&
            !(inherited && node_variables_have(enclosing, setting)))
            set(table, setting)->origin = inherited ? ORIGIN_INHERITED : ORIGIN_GIVEN;
        else
            free(setting);
        at += size + 1;
    }
}

/* What -V brings was meant for the submitter's host. */
static char *thread_count(struct variable *table, const struct run_chunk *chunk)
{
    const struct variable *passed = NULL;
    HASH_FIND(hh, table, THREADS, strlen(THREADS), passed);
    if (passed && passed->origin == ORIGIN_GIVEN && !chunk->ompthreads.given)
        return xstrdup(passed->setting + strlen(THREADS "="));
    int64_t each = given_or(chunk->ncpus, 1) / MAX(chunk->mpiprocs.value, 1);
    return xasprintf("%" PRId64, MAX(given_or(chunk->ompthreads, each), 1));
}

static void set_own(struct variable **table, const struct job *job, const char *shell,
                    const char *folder)
{
    wire_list chunks = as_list(job->order->chunks);
    struct run_chunk chunk = READ(run_chunk, chunks.size ? chunks.ptr : NULL);
    AUTO_FREE char *cpus =
        xasprintf("%" PRId64, given_or(chunk.ompthreads, given_or(chunk.ncpus, 1)));
    AUTO_FREE char *threads = thread_count(*table, &chunk);
    AUTO_FREE char *number = xasprintf("%" PRId64, job->order->node_number);
    AUTO_FREE char *conf_file = xasprintf("%s/" CONF_FILE_NAME, job->pbs_home);
    const char *const own[][2] = {
        {"HOME", job->owner.home},
        {"USER", job->owner.name},
        {"LOGNAME", job->owner.name},
        {"SHELL", shell},
        {"PWD", folder},
        {"TMPDIR", job->tmpdir},
        {"NCPUS", cpus},
        {THREADS, threads},
        {"ENVIRONMENT", job->order->interactive ? NULL : "BATCH"},
        {"PBS_ENVIRONMENT", job->order->interactive ? "PBS_INTERACTIVE" : "PBS_BATCH"},
        {"PBS_CONF_FILE", conf_file},
        {"PBS_JOBCOOKIE", job->cookie},
        {"PBS_JOBDIR", job->jobdir},
        {"PBS_NODEFILE", job->node_file},
        {"PBS_NODENUM", number},
        {"PBS_TASKNUM", "1"},
    };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i][1])
            set(table, xasprintf("%s=%s", own[i][0], own[i][1]))->origin = ORIGIN_NODE;
}

/* One without a value is dropped. */
static void set_hooked(struct variable **table, const struct job *job)
{
    wire_each(pair, as_map(job->hooked.variables)) {
        const char *value = as_str(&pair->val);
        set(table, xasprintf("%s%s%s", wire_key(pair), value ? "=" : "", value ? value : ""))
            ->origin = ORIGIN_NODE;
    }
}

static struct variable *gather(const struct job *job, const char *shell, const char *folder)
{
    struct variable *table = NULL;
    set(&table, xstrdup("PATH=" DEFAULT_PATH))->origin = ORIGIN_DEFAULT;
    set_submitted(&table, job->order->variables);
    wire_each(setting, as_list(job->order->environment))
        set(&table, xstrdup(as_str(setting)));
    set_own(&table, job, shell, folder);
    vec_each(setting, &job->containment->variables)
        set(&table, xstrdup(*setting))->origin = ORIGIN_NODE;
    set_hooked(&table, job);
    return table;
}

static void free_variable(struct variable *variable)
{
    free(variable->setting);
    free(variable);
}

/* Sites and users point TMPDIR at their scratch disks there. */
static bool is_the_logins_to_change(const char *setting)
{
    return text_starts_with(setting, "PWD=") || text_starts_with(setting, "TMPDIR=");
}

void job_chosen_variables(const struct job *job, const char *shell, const char *folder,
                          strings *given, strings *inherited)
{
    struct variable *table = gather(job, shell, folder);
    table_each(variable, table)
        if (variable->origin != ORIGIN_DEFAULT && strchr(variable->setting, '=') &&
            !is_the_logins_to_change(variable->setting))
            vec_push(variable->origin == ORIGIN_INHERITED ? inherited : given,
                     xstrdup(variable->setting));
    table_clear(table, free_variable);
}

strings job_environment(const struct job *job, const char *shell, const char *folder)
{
    struct variable *table = gather(job, shell, folder);
    strings settings = {0};
    struct buf note = {0};
    table_each(variable, table) {
        if (!strchr(variable->setting, '='))
            continue;
        vec_push(&settings, xstrdup(variable->setting));
        if (variable->origin == ORIGIN_NODE)
            node_variables_add(&note, variable->setting);
    }
    table_clear(table, free_variable);
    AUTO_STRINGS strings for_mpi = mpi_settings(job, &settings);
    vec_each(setting, &for_mpi) {
        vec_push(&settings, xstrdup(*setting));
        node_variables_add(&note, *setting);
    }
    vec_push(&settings, buf_take(&note));
    vec_push(&settings, NULL);
    return settings;
}

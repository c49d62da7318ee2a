#include "mom/job/mpi.h"

#include "common/net/conf.h"
#include "mom/files/disk.h"

/* Stand-ins for values. */
static const char tmrsh[] = "pbs_tmrsh", node_file[] = "the node file";

enum scope {
    EVERY_JOB,
    WITH_RANKS, /* its node file has a line */
    UNCOUNTED,  /* it has one chunk, and no mpiprocs */
    ONE_HOST,   /* all of its nodes are agents on the same host */
};

/* A group is left out whole if the user has set a variable that begins with one of `chosen_by`.
 * Open MPI 4 reads OMPI_MCA_, and the launcher of Open MPI 5 reads PRTE_MCA_. */
static const struct {
    enum scope scope;
    const char *chosen_by[2];
    const char *settings[3][2];
} groups[] = {
    /* MPICH finds the node file by itself. So does Intel MPI. pbs_tmrsh carries the environment,
     * and MPICH's own copy of it would give every rank the variables of the first node. */
    {EVERY_JOB,
     {"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"},
     {{"HYDRA_LAUNCHER", "rsh"}, {"HYDRA_LAUNCHER_EXEC", tmrsh}, {"HYDRA_ENV", "none"}}},
    {EVERY_JOB,
     {"I_MPI_HYDRA_BOOTSTRAP"},
     {{"I_MPI_HYDRA_BOOTSTRAP", "rsh"}, {"I_MPI_HYDRA_BOOTSTRAP_EXEC", tmrsh}}},
    /* pbs_tmrsh may have another path on the other hosts, so they start nothing. */
    {EVERY_JOB,
     {"OMPI_MCA_plm", "OMPI_MCA_orte_rsh_agent="},
     {{"OMPI_MCA_plm_rsh_agent", tmrsh}, {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"}}},
    {EVERY_JOB,
     {"PRTE_MCA_plm", "OMPI_MCA_plm"},
     {{"PRTE_MCA_plm_ssh_agent", tmrsh}, {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"}}},
    /* Left to itself, Open MPI gives a host that is listed once a rank for each core. */
    {WITH_RANKS,
     {MPI_HOST_FILE "=", "OMPI_MCA_orte_set_default_slots="},
     {{MPI_HOST_FILE, node_file}, {"OMPI_MCA_orte_set_default_slots", "1"}}},
    {WITH_RANKS,
     {"PRTE_MCA_prte_default_hostfile=", "PRTE_MCA_prte_set_default_slots="},
     {{"PRTE_MCA_prte_default_hostfile", node_file}, {"PRTE_MCA_prte_set_default_slots", "1"}}},
    /* Its one line would make `mpirun -np 4` fail in a job of four cpus. */
    {UNCOUNTED,
     {"OMPI_MCA_rmaps_base_no_oversubscribe="},
     {{"OMPI_MCA_rmaps_base_oversubscribe", "1"}}},
    {UNCOUNTED, {NULL}, {{"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"}}},
    /* It names shared memory after the host, so the ranks of such nodes would collide there. */
    {ONE_HOST,
     {"OMPI_MCA_btl"},
     {{"OMPI_MCA_btl", "self,tcp"}, {"OMPI_MCA_btl_tcp_if_include", "lo"}}},
    /* Their names are no hosts', and each look-up would wait for a name server. */
    {ONE_HOST, {NULL}, {{"OMPI_MCA_if_base_do_not_resolve", "1"}}},
};

static bool is_in_scope(const struct job *job, enum scope scope)
{
    wire_list chunks = as_list(job->order->chunks);
    if (scope == ONE_HOST)
        return job->order->one_host;
    if (scope == UNCOUNTED)
        return chunks.size == 1 && !READ(run_chunk, chunks.ptr).mpiprocs.given;
    wire_each(chunk, chunks)
        if (chunk_node_lines(chunk))
            return true;
    return scope == EVERY_JOB;
}

static bool has_setting(const strings *settings, const char *prefix)
{
    vec_each(setting, settings)
        if (prefix && text_starts_with(*setting, prefix))
            return true;
    return false;
}

static char *tmrsh_path(const struct job *job)
{
    struct conf conf = {0};
    struct error err;
    AUTO_FREE char *conf_file = path_in(job->pbs_home, CONF_FILE_NAME);
    char *path = conf_load_file(&conf, conf_file, &err) ? xasprintf("%s/bin/%s", conf.exec, tmrsh)
                                                        : xstrdup(tmrsh);
    conf_free(&conf);
    return path;
}

strings mpi_settings(const struct job *job, const strings *present)
{
    strings settings = {0};
    AUTO_FREE char *program = job->node_file ? tmrsh_path(job) : NULL;
    for (size_t i = 0; program && i < COUNT_OF(groups); i++) {
        if (!is_in_scope(job, groups[i].scope) || has_setting(present, groups[i].chosen_by[0]) ||
            has_setting(present, groups[i].chosen_by[1]))
            continue;
        for (size_t j = 0; j < COUNT_OF(groups[i].settings) && groups[i].settings[j][0]; j++) {
            AUTO_FREE char *start = xasprintf("%s=", groups[i].settings[j][0]);
            const char *value = groups[i].settings[j][1];
            value = value == tmrsh ? program : value == node_file ? job->node_file : value;
            if (!has_setting(present, start))
                vec_push(&settings, xasprintf("%s%s", start, value));
        }
    }
    return settings;
}

/* Open MPI names its daemons and their folders after the host. If two are alike, the job may hang.
 */
const char *mpi_hostname(const struct job *job, const char *command)
{
    bool starts_daemon = text_has_word(command, "prted") || text_has_word(command, "orted");
    return starts_daemon && is_in_scope(job, ONE_HOST) ? job->node : NULL;
}

#include "mom/shepherd/mpi.h"

#include "common/conf.h"

/* Stand-ins for values. */
static const char tmrsh[] = "pbs_tmrsh", node_file[] = "the node file";

/* A group is left out whole if the user has set a variable that begins with one of `chosen_by`. */
static const struct {
    const char *chosen_by[2];
    const char *settings[2][2];
    bool for_one_host; /* only if all of the job's nodes are agents on the same host */
} groups[] = {
    /* MPICH, which finds the node file by itself. So does Intel MPI. */
    {{"HYDRA_LAUNCHER", "HYDRA_BOOTSTRAP"},
     {{"HYDRA_LAUNCHER", "rsh"}, {"HYDRA_LAUNCHER_EXEC", tmrsh}},
     false},
    {{"I_MPI_HYDRA_BOOTSTRAP"},
     {{"I_MPI_HYDRA_BOOTSTRAP", "rsh"}, {"I_MPI_HYDRA_BOOTSTRAP_EXEC", tmrsh}},
     false},
    /* Open MPI. pbs_tmrsh may have another path on the other hosts, so they start nothing. */
    {{"OMPI_MCA_plm", "OMPI_MCA_orte_rsh_agent="},
     {{"OMPI_MCA_plm_rsh_agent", tmrsh}, {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"}},
     false},
    /* Left to itself, it gives a host that is listed once a rank for each core. */
    {{MPI_HOST_FILE "=", "OMPI_MCA_orte_set_default_slots="},
     {{MPI_HOST_FILE, node_file}, {"OMPI_MCA_orte_set_default_slots", "1"}},
     false},
    /* It names shared memory after the host, so the ranks of such nodes would collide there. */
    {{"OMPI_MCA_btl"}, {{"OMPI_MCA_btl", "self,tcp"}, {"OMPI_MCA_btl_tcp_if_include", "lo"}}, true},
};

static bool asks_for_mpi(const struct job *job)
{
    wire_list chunks = get_list(job->order, "chunks");
    return job->node_file && (chunks.size > 1 || (chunks.size && get(chunks.ptr, "mpiprocs")));
}

static bool has_setting(const strings *settings, const char *prefix)
{
    vec_each(setting, settings)
        if (prefix && text_starts_with(*setting, prefix))
            return true;
    return false;
}

void mpi_add_settings(const struct job *job, strings *settings)
{
    struct conf conf = {0};
    struct error err;
    if (!asks_for_mpi(job))
        return;
    AUTO_FREE char *conf_file = path_in(job->pbs_home, CONF_FILE_NAME);
    AUTO_FREE char *program = conf_load_file(&conf, conf_file, &err)
                                  ? xasprintf("%s/bin/%s", conf.exec, tmrsh)
                                  : xstrdup(tmrsh);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (has_setting(settings, groups[i].chosen_by[0]) ||
            has_setting(settings, groups[i].chosen_by[1]) ||
            (groups[i].for_one_host && !get_bool(job->order, "one_host")))
            continue;
        for (size_t j = 0; j < COUNT_OF(groups[i].settings) && groups[i].settings[j][0]; j++) {
            const char *value = groups[i].settings[j][1];
            value = value == tmrsh ? program : value == node_file ? job->node_file : value;
            vec_push(settings, xasprintf("%s=%s", groups[i].settings[j][0], value));
        }
    }
    conf_free(&conf);
}

#include "mom/job/shm_paths.h"

#include <unistd.h>

#include "mom/contain/ipc.h"
#include "mom/files/disk.h"

#define WORKDIR_SETTING "PBS_O_WORKDIR="

static void add(strings *paths, const char *path)
{
    if (path && text_starts_with(path, SHM_FOLDER "/"))
        vec_push(paths, xstrdup(path));
}

/* Whether what is written there would be gone with the job's own folder. */
static bool would_be_lost(const char *path)
{
    AUTO_FREE char *name = path ? ipc_entry_of(path) : NULL;
    AUTO_FREE char *entry = name ? path_in(SHM_FOLDER, name) : NULL;
    return name && (!*name || access(entry, F_OK) != 0);
}

/* Gives the folder that it was submitted from, or NULL. */
static const char *add_variables(strings *paths, struct bytes variables)
{
    const char *workdir = NULL;
    for (size_t at = 0, size = 0; at < variables.size; at += size + 1) {
        const char *setting = variables.data + at;
        size = strnlen(setting, variables.size - at);
        if (at + size == variables.size)
            break;
        if (strchr(setting, '='))
            add(paths, strchr(setting, '=') + 1);
        if (text_starts_with(setting, WORKDIR_SETTING))
            workdir = setting + strlen(WORKDIR_SETTING);
    }
    return workdir;
}

bool shm_paths_list(const struct job *job, strings *paths)
{
    const char *written[] = {
        add_variables(paths, job->order->variables),
        job->order->directory,
        job->pbs_home,
        job->owner.home,
        job->streams[STREAM_OUTPUT].path,
        job->streams[STREAM_ERROR].path,
    };
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        if (would_be_lost(written[i]))
            return false;
        add(paths, written[i]);
    }
    wire_each(argument, as_list(job->order->arguments))
        add(paths, as_str(argument));
    wire_each(variable, as_map(job->hooked.variables))
        add(paths, as_str(&variable->val));
    return !strstr(or_empty(job->order->stageout), SHM_FOLDER) &&
           !strstr(or_empty(job->order->stagein), ":" SHM_FOLDER);
}

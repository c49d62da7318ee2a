#include "cmds/jobs/paths.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/jobid.h"

char *current_directory(struct error *err)
{
    char *directory = get_current_dir_name();
    if (!directory)
        error_set_errno(err, "cannot find the current directory");
    return directory;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static char *absolute(const char *path, const char *directory)
{
    if (*path == '/')
        return xstrdup(path);
    while (text_starts_with(path, "./"))
        path += 2;
    if (text_equal(path, "."))
        return xstrdup(directory);
    return xasprintf("%s/%s", text_equal(directory, "/") ? "" : directory, path);
}

/* Only a warning: the folder may be made later, or exist on the job's node alone. */
static void check_output_folder(const char *path, strings *warnings)
{
    AUTO_FREE char *folder = xmemdup(path, (size_t)(strrchr(path, '/') + 1 - path));
    if (access(path, W_OK) == 0 || strstr(folder, INDEX_MARK) || access(folder, W_OK) == 0)
        return;
    char *warning = xasprintf("warning: the output folder %s %s", folder,
                              errno == ENOENT ? "does not exist" : "cannot be written to");
    if (strings_contain(warnings, warning))
        free(warning);
    else
        vec_push(warnings, warning);
}

static void resolve_output(struct options *options, enum job_attribute attribute,
                           const char *directory)
{
    const char *given = options_get(options, attribute);
    if (!given || !*given)
        return;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    size_t host_size = strcspn(given, ":/");
    if (host_size && given[host_size] == ':') {
        /* Such as log_12:30.txt, which is hardly meant for a host named log_12. */
        if (given[host_size + 1] != '/' && strncmp(given, host, host_size) != 0)
            vec_push(&options->warnings,
                     xasprintf("warning: %s is read as HOST:PATH. For a file here, write ./%s",
                               given, given));
        return;
    }
    AUTO_FREE char *path = absolute(given, directory);
    bool needs_slash = path[strlen(path) - 1] != '/' && is_folder(path);
    AUTO_FREE char *full = xasprintf("%s:%s%s", host, path, needs_slash ? "/" : "");
    check_output_folder(full + strlen(host) + 1, &options->warnings);
    options_set(options, attribute, full);
}

void paths_resolve(struct options *options, const char *directory)
{
    resolve_output(options, JOB_OUTPUT_PATH, directory);
    resolve_output(options, JOB_ERROR_PATH, directory);
    const char *given = options_get(options, JOB_WORKING_DIRECTORY);
    if (!given || !*given)
        return;
    AUTO_FREE char *path = absolute(given, directory);
    if (!is_folder(path))
        vec_push(&options->warnings,
                 xasprintf("warning: the working directory %s does not exist", path));
    options_set(options, JOB_WORKING_DIRECTORY, path);
}

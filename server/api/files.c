/* A run's way to its files on other hosts. The node names which of the job's paths it means, and
 * never a path. So whoever is root there reaches no file on another host but those that the job's
 * owner has named. */
#include "common/pbs/accounts.h"
#include "common/proto/services.h"
#include "server/agents/stream.h"
#include "server/api/handlers.h"
#include "server/jobs/paths.h"
#include "server/model/job_index.h"
#include "server/request/access.h"

/* HOST:PATH, or NULL. The caller frees it. */
static char *place_of(const struct request *request, const struct run *run, const char *what,
                      size_t entry)
{
    if (text_equal(what, "output") || text_equal(what, "error"))
        return job_output_file(request->server, run->job,
                               *what == 'o' ? JOB_OUTPUT_PATH : JOB_ERROR_PATH, run->index);
    if (!text_equal(what, "stagein") && !text_equal(what, "stageout"))
        return NULL;
    AUTO_FREE char *list =
        job_staging(request->server, run->job,
                    text_equal(what, "stagein") ? JOB_STAGEIN : JOB_STAGEOUT, run->index);
    AUTO_STRINGS strings entries = text_split(list, ',');
    const char *at = entry < entries.count ? strchr(entries.items[entry], '@') : NULL;
    return at ? xstrdup(at + 1) : NULL;
}

/* One whose agent is up, if there is one. NULL if there is none of that certified name. */
static const struct host *host_certified_as(const struct server *server, const char *name)
{
    const struct host *found = host_find(server, name);
    if (found && host_has_joined(found))
        return found;
    found = NULL;
    table_each(host, server->config.hosts) {
        if (!host->reported.count || !text_equal(host_certified_name(server, host), name))
            continue;
        if (host->agent)
            return host;
        found = host;
    }
    return found;
}

static bool connect_to_courier(struct request *request, const struct job *job, const char *name,
                               const char *path, struct error *err)
{
    const struct host *host = host_certified_as(request->server, name);
    bool is_origin = text_equal(name, job->owner.host);
    if (!host)
        return fail_plain(err, E_BAD_HOST, "%s has no agent", name);
    if (!is_origin && !host_is_login(host))
        return fail_plain(err, E_UNAUTHORIZED,
                          "%s is neither a login host nor where the job was submitted", name);
    struct writer *header = stream_connect(request, host, "files", err);
    if (!header)
        return fail_plain(err, E_NO_AGENT, "it is down");
    PUT_FIELDS(header, files_header,
               {.group = job->owner.group,
                .system = is_origin && is_system_uid(job->owner.uid),
                .what = READ(files_request, request->body).what,
                .path = path});
    return true;
}

bool handle_files(struct request *request, struct error *err)
{
    struct server *server = request->server;
    struct files_request asked = READ(files_request, request->body);
    const struct run *run = run_find(server, asked.key);
    if (!run || !identity_owns_on(server, request->user, run->job, run_first_host(server, run)))
        return fail_plain(err, E_UNAUTHORIZED, "the server knows of no such run on this host");
    AUTO_FREE char *place = place_of(request, run, asked.what, (size_t)asked.entry);
    if (!place)
        return fail_plain(err, E_INVALID_REQUEST, "the job names no such file");
    size_t size = strcspn(place, ":/");
    AUTO_FREE char *named = xmemdup(place, size);
    const char *name = place[size] == ':' ? job_find_host(server, run->job, named) : NULL;
    if (name && !text_equal(name, request->user->host))
        return connect_to_courier(request, run->job, name, place + size + 1, err);
    PUT_FIELDS(&request->reply, files_reply, {.here = true});
    return true;
}

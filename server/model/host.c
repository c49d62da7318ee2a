#include "server/model/host.h"

#include "common/base/intern.h"
#include "common/base/table.h"

struct host *host_find(const struct server *server, const char *name)
{
    return table_find(server->config.hosts, name);
}

struct host *host_create(struct config *config, const char *name)
{
    struct host *host = NEW(struct host);
    host->name = intern(name);
    HASH_ADD_KEYPTR(hh, config->hosts, host->name, strlen(name), host);
    return host;
}

void host_free(struct config *config, struct host *host)
{
    HASH_DEL(config->hosts, host);
    intern_release_all(host->name, host->boot_id);
    props_free(&host->reported);
    props_free(&host->trust);
    vec_free(&host->restore.strays);
    vec_free(&host->vnodes);
    free(host);
}

const char *host_own_name(const struct host *host)
{
    return props_get(&host->reported, "Mom");
}

bool host_has_joined(const struct host *host)
{
    return props_get(&host->trust, "key") != NULL;
}

const char *host_certified_name(const struct server *server, const struct host *host)
{
    /* After a failover, one that never joined is on a standby's host. */
    const char *name = host_has_joined(host) ? host->name : host_own_name(host);
    return name ? name : server->host;
}

bool host_may_report(const struct host *host, const char *name)
{
    static const char *const own_names[] = {"resources_available.host",
                                            "resources_available.vnode"};
    return !host_has_joined(host) || text_choice(name, own_names, COUNT_OF(own_names)) < 0;
}

bool host_is_login(const struct host *host)
{
    return props_get(&host->trust, "login") != NULL;
}

bool host_is_up(const struct host *host)
{
    return host->agent && !host->leaving;
}

bool run_host_is_silent(const struct server *server, const struct run_host *part)
{
    return part->state != HOST_ENDED && !host_find(server, part->name)->agent;
}

bool server_trusts_host(const struct server *server, const char *name, const char *key)
{
    const struct host *host = name ? host_find(server, name) : NULL;
    return host && key && text_equal(key, props_get(&host->trust, "key"));
}

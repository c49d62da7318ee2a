#include "mom/agent/offer.h"

#include <inttypes.h>
#include <sched.h>
#include <strings.h>
#include <unistd.h>

enum {
    MAX_CPUS = 8192
};

int64_t count_cpus(void)
{
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof cpus, cpus);
    return CPU_COUNT_S(sizeof cpus, cpus);
}

bool offer_add(props *offer, const char *setting)
{
    const char *equals = strchr(setting, '=');
    if (!equals || equals == setting || !equals[1])
        return false;
    AUTO_FREE char *name = xmemdup(setting, (size_t)(equals - setting));
    props_set(offer, name, equals + 1);
    return true;
}

static void offer_default(props *offer, const char *name, const char *value)
{
    vec_each(prop, offer)
        if (strcasecmp(prop->name, name) == 0)
            return;
    props_set(offer, name, value);
}

void offer_complete(props *offer, const char *node)
{
    AUTO_FREE char *cpus = xasprintf("%" PRId64, count_cpus());
    AUTO_FREE char *memory =
        xasprintf("%ldkb", sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024));
    offer_default(offer, "ncpus", cpus);
    offer_default(offer, "mem", memory);
    offer_default(offer, "arch", "linux");
    offer_default(offer, "host", node);
    offer_default(offer, "vnode", node);
}

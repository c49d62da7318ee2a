#include "sched/simulate/site.h"

#include "common/pbs/attribute.h"
#include "common/pbs/fairshare.h"

bool site_offers(const struct site *site, const char *resource)
{
    const struct resource *defined = resource_find(&site->resources, resource);
    for (size_t i = 0; defined && i < site->nodes.count; i++)
        if (props_get_in(&site->nodes.items[i].attributes, "resources_available", defined->name))
            return true;
    return false;
}

const char *site_sched_value(const struct site *site, const char *name)
{
    const char *value = props_get(&site->sched, name);
    return value ? value : attribute_find(KIND_SCHED, name)->fallback;
}

const char *site_queue_default(const struct site *site, const char *queue, const char *resource)
{
    const char *value = NULL;
    vec_each(own, &site->queues)
        if (text_equal(own->name, queue))
            value = props_get_in(&own->attributes, "resources_default", resource);
    return value ? value : props_get_in(&site->server, "resources_default", resource);
}

char *site_share_measure(const struct site *site)
{
    return share_measure(site_sched_value(site, "fairshare_usage_res"),
                         site_sched_value(site, "fairshare_resource"));
}

void site_free(struct site *site)
{
    vec_each(node, &site->nodes) {
        free(node->name);
        props_free(&node->attributes);
    }
    vec_each(queue, &site->queues)
        props_free(&queue->attributes);
    vec_free(&site->nodes);
    vec_free(&site->queues);
    props_free(&site->server);
    props_free(&site->sched);
    props_free(&site->grants);
    resources_free(&site->resources);
}

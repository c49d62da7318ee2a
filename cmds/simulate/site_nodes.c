#include <strings.h>

#include "cmds/quiver/host_range.h"
#include "cmds/quiver/node_spec.h"
#include "cmds/quiver/report.h"
#include "cmds/simulate/site_setup.h"
#include "common/pbs/fit.h"
#include "common/pbs/rangeset.h"

#define OFFERS "resources_available"

enum {
    MAX_NODES = 100000
};

static void add_node(struct site *site, const char *name, const props *attributes)
{
    int64_t ncpus = value_amount(TYPE_LONG, props_get_in(attributes, OFFERS, "ncpus"));
    if (site->nodes.count == MAX_NODES)
        die("a cluster may have at most %d nodes", MAX_NODES);
    if (ncpus > TRACE_MAX_NUMBER)
        die("node %s has too many cpus", name);
    struct site_node node = {xstrdup(name), props_copy(attributes)};
    if (!props_get_in(attributes, OFFERS, "host"))
        props_set_in(&node.attributes, OFFERS, "host", name);
    props_set_in(&node.attributes, OFFERS, "vnode", name);
    vec_push(&site->nodes, node);
    site->ncpus += ncpus;
}

/* The names that a description stands for: `before`, each of `numbers`, and `after`. */
struct naming {
    char *before, *after;
    rangeset numbers; /* empty for one node that is named as written */
    int width;
};

static struct naming read_naming(const char *name, const char *description)
{
    struct naming naming = {0};
    const char *star = strchr(name, '*'), *open = strchr(name, '['), *close = strchr(name, ']');
    AUTO_FREE char *range = NULL;
    if (star) {
        range = xasprintf("1-%.*s", (int)(star - name), name);
        naming.before = xstrdup(star + 1);
    } else if (open && close > open) {
        range = xmemdup(open + 1, (size_t)(close - open - 1));
        naming.before = xmemdup(name, (size_t)(open - name));
        naming.width = *range == '0' ? (int)strspn(range, "0123456789") : 0;
    } else {
        naming.before = xstrdup(name);
    }
    naming.after = xstrdup(range && !star ? close + 1 : "");
    if (range && !rangeset_parse(range, &naming.numbers))
        die("bad node '%s': several nodes are written as 20*NAME or NAME[1-20]", description);
    return naming;
}

static const char *read_sharing(const struct node_spec *spec, const char *text)
{
    const char *sharing = node_sharing_canonical(text);
    if (!sharing)
        die("bad node '%s': %s is not a value of sharing, such as force_excl", spec->text, text);
    return sharing;
}

/* A resource that is not yet defined is a string, or a boolean if its value says so. */
static props read_offers(struct site *site, const struct node_spec *spec)
{
    props attributes = {0};
    vec_each(offer, &spec->offers) {
        if (strcasecmp(offer->resource, "sharing") == 0) {
            props_set(&attributes, "sharing", read_sharing(spec, offer->value));
            continue;
        }
        const struct resource *resource = resource_find_offered(&site->resources, offer->resource);
        bool flag = strcasecmp(offer->value, "true") == 0 || strcasecmp(offer->value, "false") == 0;
        if (!resource)
            resource = resource_define(&site->resources, offer->resource,
                                       flag ? TYPE_BOOLEAN : TYPE_STRING, RESOURCE_HOST);
        AUTO_FREE char *value = value_canonical(resource->type, offer->value);
        props_set_in(&attributes, OFFERS, resource->name, value);
    }
    if (!props_get_in(&attributes, OFFERS, "ncpus"))
        die("bad node '%s': it needs ncpus", spec->text);
    return attributes;
}

static void describe(struct site *site, const char *text)
{
    AUTO_STRINGS strings pieces = {0};
    if (!text_split_nested(text, ":", &pieces))
        die("bad node '%s': a quote or bracket is not closed", text);
    struct naming naming = read_naming(pieces.items[0], text);
    AUTO_FREE char *example = xasprintf("%s%s%s%s", naming.before, naming.numbers.count ? "1" : "",
                                        naming.after, text + strlen(pieces.items[0]));
    AUTO_NODE_SPECS node_specs specs = {0};
    node_specs_add(&specs, example);
    node_specs_check(&specs, &site->resources);
    AUTO_PROPS props attributes = read_offers(site, specs.items);
    if (!naming.numbers.count)
        add_node(site, specs.items->name, &attributes);
    for (int64_t n = -1; (n = rangeset_next(&naming.numbers, n)) >= 0;) {
        AUTO_FREE char *name =
            xasprintf("%s%0*d%s", naming.before, naming.width, (int)n, naming.after);
        add_node(site, name, &attributes);
    }
    free(naming.before);
    free(naming.after);
    rangeset_free(&naming.numbers);
}

void site_describe_nodes(struct site *site, const strings *texts)
{
    vec_each(text, texts)
        describe(site, *text);
    AUTO_STRINGS strings names = {0};
    vec_each(node, &site->nodes)
        vec_push(&names, xstrdup(node->name));
    const char *repeated = host_named_twice(&names);
    if (repeated)
        die("node %s is given twice", repeated);
}

static void add_seen_node(struct site *site, const struct sighting *peak)
{
    AUTO_PROPS props attributes = {0};
    AUTO_FREE char *ncpus = value_format(TYPE_LONG, peak->ncpus);
    AUTO_FREE char *ngpus = value_format(TYPE_LONG, peak->ngpus);
    props_set_in(&attributes, OFFERS, "ncpus", ncpus);
    props_set_in(&attributes, OFFERS, "ngpus", peak->ngpus ? ngpus : NULL);
    add_node(site, peak->node, &attributes);
}

/* At one time, what ends comes before what starts. */
static int by_node_and_time(const void *first, const void *second)
{
    const struct sighting *a = first, *b = second;
    if (a->node != b->node)
        return strverscmp(a->node, b->node);
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->ncpus + a->ngpus > 0) - (b->ncpus + b->ngpus > 0);
}

void site_infer_nodes(struct site *site, struct trace *trace)
{
    struct sighting *seen = trace->sightings.items, held = {0}, peak = {0};
    size_t count = trace->sightings.count;
    if (!count)
        die("the trace does not say where its jobs ran. Describe the cluster with --node");
    qsort(seen, count, sizeof *seen, by_node_and_time);
    if (trace->stated_ncpus && seen[0].node == seen[count - 1].node) {
        add_seen_node(site, &(struct sighting){.node = seen->node, .ncpus = trace->stated_ncpus});
        return;
    }
    for (size_t i = 0; i < count; i++) {
        held.ncpus += seen[i].ncpus;
        held.ngpus += seen[i].ngpus;
        peak.node = seen[i].node;
        peak.ncpus = held.ncpus > peak.ncpus ? held.ncpus : peak.ncpus;
        peak.ngpus = held.ngpus > peak.ngpus ? held.ngpus : peak.ngpus;
        if (i + 1 == count || seen[i + 1].node != peak.node) {
            add_seen_node(site, &peak);
            peak = (struct sighting){0};
        }
    }
}

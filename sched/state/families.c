#include "sched/state/families.h"

#include <math.h>

enum {
    NARROW_SHARE = 8 /* a region with under an eighth of its queue's nodes */
};

float measure_of(int64_t amount)
{
    float measure = amount > 0 ? (float)amount : 0;
    return amount > 0 && (uint64_t)measure > (uint64_t)amount ? nextafterf(measure, 0) : measure;
}

/* Regions. */

static uint64_t digest_of(const struct bitmap *nodes)
{
    unsigned digest = 0;
    HASH_VALUE(nodes->words, (nodes->size + 63) / 64 * sizeof *nodes->words, digest);
    return digest;
}

static void region_release(struct families *families, struct region *region)
{
    if (!region || --region->holders > 0)
        return;
    HASH_DEL(families->regions, region);
    bitmap_free(&region->nodes);
    free(region);
}

/* Most nodes are in most wide regions, so those tell requests apart less well than amounts do. */
static uint64_t kind_of(const struct region *region, const struct request *request)
{
    bool narrow = bitmap_count(&region->nodes) * NARROW_SHARE < bitmap_count(request->queue_nodes);
    uint64_t sets = region->key.sets ? region->key.sets->number : 0;
    return sets << 48 | (narrow ? region->number << 8 : 0) |
           (uint64_t)(region->key.watcher != NULL) << 6 | region->key.word << 3 |
           region->key.arrangement;
}

/* Should two digests meet by chance, the region has the nodes of both. */
static struct region *region_hold(struct families *families, const struct family *family)
{
    const struct request *request = family->request;
    const struct part *part = request->fault ? NULL : &request->parts.items[family->part];
    AUTO_BITMAP struct bitmap nodes = part ? request_eligible(request, part)
                                           : bitmap_empty(request->filters->cluster->nodes.count);
    struct region_key key = {digest_of(&nodes) ^ family->arrangement << 32,
                             request->place.arrangement, request->place.word,
                             family->traits & TRAIT_READS_OCCUPANCY ? part : NULL, family->sets};
    struct region *region = table_find_key(families->regions, key);
    if (!region) {
        region = NEW(struct region);
        *region = (struct region){key, ++families->regions_made, .nodes = bitmap_empty(nodes.size)};
        HASH_ADD(hh, families->regions, key, sizeof key, region);
    }
    bitmap_unite(&region->nodes, &nodes);
    if (region->holders++ == 0)
        region->kind = kind_of(region, request);
    return region;
}

/* Families. */

/* All but the amounts. The family holds the filters and conditions, so their addresses stand for
 * their texts. */
static char *family_name(const struct request_text *text, const struct request *request,
                         size_t outlined)
{
    struct buf name = {0};
    buf_printf(&name, "%s %d %d %d %zu %s", text->queue, request->fault != NULL,
               request->place.arrangement, request->place.word, outlined,
               text->avoid ? text->avoid : "");
    if (request->sets)
        buf_printf(&name, " %s %d %d", request->sets->name, request->may_span,
                   request_binding_sets(request) != NULL);
    vec_each(part, &request->parts) {
        buf_add_char(&name, '\n');
        vec_each(filter, &part->filters)
            buf_printf(&name, "%p", (void *)*filter);
        vec_each(condition, &part->conditions)
            buf_printf(&name, ":%p", (void *)*condition);
    }
    return buf_take(&name);
}

static unsigned traits_of(const struct request *request)
{
    unsigned traits = request->parts.count > 1 ? TRAIT_SEVERAL_PARTS : 0;
    vec_each(part, &request->parts)
        vec_each(filter, &part->filters)
            traits |= filter_reads_occupancy(*filter) ? TRAIT_READS_OCCUPANCY : 0;
    return traits;
}

/* The new request is made before the old one goes, so that their filters stay compiled. */
static void family_renew(struct families *families, struct family *family,
                         const struct request_text *text, struct filters *filters)
{
    struct request *old = family->request;
    region_release(families, family->region);
    family->request = request_create(text, filters);
    request_free(old);
    family->traits = request_prepare(family->request) ? traits_of(family->request) : 0;
    family->arrangement = families->arrangement;
    family->region = region_hold(families, family);
}

static struct family *family_hold(struct families *families, const struct request_text *text,
                                  const struct request *request, size_t outlined)
{
    AUTO_FREE char *name = family_name(text, request, outlined);
    struct family *family = table_open(families->by_name, name);
    family->part = outlined;
    family->sets = request_binding_sets(request);
    if (family->arrangement != families->arrangement)
        family_renew(families, family, text, request->filters);
    family->holders++;
    return family;
}

void outline_free(struct outline *outline, struct families *families)
{
    struct family *family = outline->family;
    *outline = (struct outline){0};
    if (!family || --family->holders > 0)
        return;
    HASH_DEL(families->by_name, family);
    region_release(families, family->region);
    request_free(family->request);
    free(family);
}

void families_follow(struct families *families, const struct occupancy *idle)
{
    if (families->arrangement != idle->cluster->arrangement)
        return;
    change_each(change, &idle->changes, families->seen) {
        size_t node = change_node(&idle->changes, change);
        table_each(family, families->by_name) {
            const struct request *request = family->request;
            if (family->arrangement == families->arrangement && !request->fault &&
                part_is_eligible(request, &request->parts.items[family->part], node))
                bitmap_put(&family->region->nodes, node, true);
        }
    }
    families->seen = idle->changes.stamp;
}

/* Outlines. */

size_t largest_part(const struct request *request)
{
    if (request->parts.count < 2)
        return 0;
    const struct cluster *cluster = request->filters->cluster;
    size_t cpus = cluster_slot(cluster, resource_find(&cluster->resources, "ncpus")), largest = 0;
    int64_t most = 0;
    for (size_t i = 0; i < request->parts.count; i++) {
        int64_t total = 0;
        vec_each(claim, &request->parts.items[i].claims)
            if (claim->slot == cpus)
                amount_add_capped(&total, claim->amount, request->parts.items[i].count);
        largest = total > most ? i : largest;
        most = total > most ? total : most;
    }
    return largest;
}

static void measure_claim(struct outline *outline, struct families *families,
                          const struct claim *claim)
{
    size_t at = 0;
    while (at < families->slot_count && families->slots[at] != claim->slot)
        at++;
    if (at == MAX_CLAIMS)
        return;
    if (at == families->slot_count)
        families->slots[families->slot_count++] = claim->slot;
    outline->measures[MEASURE_CLAIMS + at] = measure_of(claim->amount);
}

void outline_make(struct outline *outline, struct families *families,
                  const struct request_text *text, const struct request *request, size_t outlined,
                  int64_t duration)
{
    const struct cluster *cluster = request->filters->cluster;
    if (families->arrangement != cluster->arrangement) {
        families->arrangement = cluster->arrangement;
        families->slot_count = families->seen = 0;
    }
    struct family *family = family_hold(families, text, request, outlined);
    outline_free(outline, families);
    *outline = (struct outline){family,
                                (uint32_t)cluster->arrangement,
                                {[MEASURE_CHUNKS] = 1, [MEASURE_DURATION] = measure_of(duration)}};
    if (request->fault)
        return;
    const struct part *part = &request->parts.items[outlined];
    outline->measures[MEASURE_CHUNKS] = measure_of((int64_t)part->count);
    if (request->overrun)
        measure_claim(outline, families,
                      &(struct claim){WALLTIME_SLOT, duration + request->overrun});
    vec_each(claim, &part->claims)
        measure_claim(outline, families, claim);
}

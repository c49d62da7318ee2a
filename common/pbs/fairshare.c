#include "common/pbs/fairshare.h"

#include <math.h>

#include "common/base/table.h"
#include "common/pbs/credit.h"
#include "common/pbs/limiter.h"

enum {
    MAX_SHARES = 1000000000
};

#define refuse(err, format, ...)                                                                   \
    fail_with(err, E_BAD_VALUE, " fairshare_shares: " format, __VA_ARGS__)

enum entity {
    BY_USER,
    BY_GROUP,
    BY_PROJECT,
    BY_ACCOUNT,
    BY_QUEUE,
    BY_GROUP_AND_USER,
};

/* -1 if there is none of that name. */
static int entity_named(const char *kind)
{
    static const char *const kinds[] = {
        [BY_USER] = "euser",           [BY_GROUP] = "egroup", [BY_PROJECT] = "project",
        [BY_ACCOUNT] = "Account_Name", [BY_QUEUE] = "queue",  [BY_GROUP_AND_USER] = "egroup:euser"};
    return kind ? text_choice(kind, kinds, COUNT_OF(kinds)) : BY_USER;
}

bool share_entity_is_valid(const char *kind)
{
    return entity_named(kind) >= 0;
}

const char *share_entity(const char *kind, struct share_names names, struct buf *scratch)
{
    const char *single[] = {[BY_USER] = names.user,
                            [BY_GROUP] = names.group,
                            [BY_PROJECT] = names.project,
                            [BY_ACCOUNT] = names.account,
                            [BY_QUEUE] = names.queue};
    int entity = entity_named(kind);
    if (entity >= 0 && entity < BY_GROUP_AND_USER)
        return single[entity] && *single[entity] ? single[entity] : SHARE_UNKNOWN;
    buf_printf(scratch, "%s:%s", names.group ? names.group : "", names.user ? names.user : "");
    return buf_text(scratch);
}

char *share_measure(const char *usage_res, const char *resource)
{
    if (!usage_res)
        return xstrdup(resource);
    AUTO_STRINGS strings factors = text_split(usage_res, '*');
    if (text_equal(usage_res, "cput") || text_equal(usage_res, "walltime"))
        return xstrdup(text_equal(usage_res, "cput") ? SHARE_BY_CPU_TIME : SHARE_BY_TIME);
    if (text_equal(usage_res, SHARE_BY_PRICE))
        return xstrdup(SHARE_BY_PRICE);
    if (factors.count != 2 || !strings_contain(&factors, "walltime") || strstr(usage_res, "**"))
        return NULL;
    const char *name = factors.items[text_equal(factors.items[0], "walltime")];
    return name[text_name_span(name, "_-")] ? NULL : xstrdup(name);
}

bool share_measure_is_resource(const char *measure)
{
    return !text_equal(measure, SHARE_BY_PRICE) && !text_equal(measure, SHARE_BY_TIME) &&
           !text_equal(measure, SHARE_BY_CPU_TIME);
}

void share_usage_advance(struct share_usage *usage, int64_t now, int64_t half_life)
{
    if (now <= usage->as_of)
        return;
    double lifetime = (double)half_life / M_LN2;
    double faded = -expm1((double)(usage->as_of - now) / lifetime);
    usage->amount += (usage->rate * lifetime - usage->amount) * faded;
    usage->as_of = now;
}

struct share_account *share_account_of(struct share_account **table, const char *name)
{
    name = name ? name : SHARE_UNKNOWN;
    return table_open(*table, name);
}

double share_rate(const char *measure, const resource_table *resources, const props *resource_list,
                  int64_t price)
{
    if (text_equal(measure, SHARE_BY_PRICE))
        return (double)price / CREDIT_SCALE;
    if (!share_measure_is_resource(measure))
        return text_equal(measure, SHARE_BY_TIME);
    const struct resource *resource = resource_find(resources, measure);
    double amount = (double)amount_charged(resource->name, resource->type,
                                           props_get(resource_list, resource->name));
    return amount / (resource->type == TYPE_SIZE    ? 1 << 30
                     : resource->type == TYPE_FLOAT ? FLOAT_SCALE
                                                    : 1);
}

void share_account_book(struct share_account *account, double rate, int sign)
{
    account->runs += (size_t)sign;
    account->usage.rate = account->runs ? account->usage.rate + sign * rate : 0;
}

struct share *share_find(const struct share_tree *tree, const char *name)
{
    return table_find(tree->by_name, name);
}

static struct share *add(struct share_tree *tree, struct share *parent, const char *name,
                         int64_t shares)
{
    struct share *share = NEW(struct share);
    share->path = xasprintf("%s%s%s", parent->path, *parent->path ? "/" : "", name);
    share->name = share->path + strlen(share->path) - strlen(name);
    share->parent = parent;
    share->shares = shares;
    parent->children_shares += shares;
    HASH_ADD_KEYPTR(hh, tree->by_name, share->name, strlen(name), share);
    return share;
}

static bool read_entry(struct share_tree *tree, char *entry, struct error *err)
{
    char *equals = strrchr(entry, '=');
    int64_t shares = 0;
    if (!equals || !text_to_int(equals + 1, &shares) || shares < 1 || shares > MAX_SHARES)
        return refuse(err,
                      "'%.80s' should be NAME=SHARES or GROUP/NAME=SHARES, with 1 to %d shares",
                      entry, MAX_SHARES);
    *equals = '\0';
    char *slash = strrchr(entry, '/');
    const char *name = slash ? slash + 1 : entry;
    struct share *parent = tree->root;
    if (slash) {
        *slash = '\0';
        parent = share_find(tree, strrchr(entry, '/') ? strrchr(entry, '/') + 1 : entry);
        if (!parent || !text_equal(parent->path, entry))
            return refuse(err, "%.80s needs shares of its own, listed before %.80s", entry, name);
    }
    if (!*name || share_find(tree, name))
        return refuse(err, "the name '%.80s' is empty, or listed twice", name);
    add(tree, parent, name, shares);
    return true;
}

bool share_tree_read(const char *text, struct share_tree *tree, struct error *err)
{
    AUTO_STRINGS strings entries = text_split(text, ',');
    *tree = (struct share_tree){.root = NEW(struct share)};
    tree->root->name = tree->root->path = xstrdup("");
    tree->unknown = tree->root;
    vec_each(entry, &entries)
        if (!read_entry(tree, *entry, err))
            return false;
    if (entries.count)
        tree->unknown = share_find(tree, SHARE_UNKNOWN) ? share_find(tree, SHARE_UNKNOWN)
                                                        : add(tree, tree->root, SHARE_UNKNOWN, 1);
    return true;
}

static void share_free(struct share *share)
{
    if (share)
        free(share->path);
    free(share);
}

void share_tree_free(struct share_tree *tree)
{
    table_clear(tree->by_name, share_free);
    share_free(tree->root);
    *tree = (struct share_tree){0};
}

void share_tree_charge(struct share_tree *tree, const char *entity, double usage)
{
    struct share *share = share_find(tree, entity);
    if (!share)
        share = add(tree, tree->unknown, entity, 1);
    for (; share; share = share->parent)
        share->usage += usage;
}

static void weigh(const struct share_tree *tree, struct share *share, int64_t among)
{
    double part = (double)share->shares / (double)among;
    double own = tree->root->usage > 0 ? share->usage / tree->root->usage : 0;
    share->target = share->parent->target * part;
    share->burden = share->parent == tree->root ? own : own + (share->parent->burden - own) * part;
    share->factor = share->burden > 0 ? exp2(-share->burden / share->target) : 1;
}

void share_tree_weigh(struct share_tree *tree)
{
    tree->root->target = 1;
    table_each(share, tree->by_name)
        weigh(tree, share, share->parent->children_shares);
}

void share_tree_reckon(struct share_tree *tree, const char *text, struct share_account *accounts)
{
    struct error err;
    share_tree_read(text, tree, &err);
    table_each(account, accounts)
        share_tree_charge(tree, account->name, account->usage.amount);
    share_tree_weigh(tree);
}

struct share share_newcomer(const struct share_tree *tree)
{
    struct share newcomer = {.parent = tree->unknown, .shares = 1};
    weigh(tree, &newcomer, tree->unknown->children_shares + 1);
    return newcomer;
}

#include "common/pbs/place.h"

#include <strings.h>

#include "common/base/text.h"

#define GROUP_PREFIX "group="

static const char *const arrangements[] = {"free", "pack", "scatter", "vscatter"};
static const char *const sharings[] = {"shared", "excl", "exclhost"};

/* Sets `*choice` if `word` is among `words` and nothing was chosen before. */
static bool choose(const char *word, const char *const *words, size_t count, int *choice)
{
    if (*choice >= 0)
        return false;
    *choice = text_choice(word, words, count);
    return *choice >= 0;
}

static bool choose_group(const char *word, struct place *place)
{
    size_t prefix = strlen(GROUP_PREFIX), size = strlen(word);
    if (*place->group || strncasecmp(word, GROUP_PREFIX, prefix) != 0 || size == prefix ||
        size - prefix >= sizeof place->group)
        return false;
    memcpy(place->group, word + prefix, size - prefix + 1);
    return true;
}

bool place_parse(const char *text, struct place *place, struct error *err)
{
    AUTO_STRINGS strings words = text_split(text, ':');
    int arrangement = -1, sharing = -1;
    bool valid = words.count > 0;
    *place = (struct place){0};
    vec_each(word, &words)
        valid = valid && (choose(*word, arrangements, COUNT_OF(arrangements), &arrangement) ||
                          choose(*word, sharings, COUNT_OF(sharings), &sharing) ||
                          choose_group(*word, place));
    if (!valid)
        return fail_with(err, E_BAD_VALUE,
                         " Resource_List.place: '%.80s' should have at most one of free, pack and "
                         "scatter, and one of shared, excl and exclhost",
                         text);
    place->arrangement = arrangement < 0 ? PLACE_FREE : (enum arrangement)arrangement;
    place->word = sharing < 0 ? WORD_NONE : (enum sharing_word)(WORD_SHARED + sharing);
    return true;
}

bool comes_with_whole_node(const struct resource *resource)
{
    return resource_is_consumable(resource) && resource->flags & RESOURCE_CONSUMED &&
           !resource_unset_amount(resource);
}

void charge_whole_nodes(props *resource_list, const struct resource *resource, int64_t total)
{
    if (!comes_with_whole_node(resource) ||
        total <= value_amount(resource->type, props_get(resource_list, resource->name)))
        return;
    AUTO_FREE char *text = value_format(resource->type, total);
    props_set(resource_list, resource->name, text);
}

#include "cmds/status/criteria.h"

#include <fnmatch.h>

#include "common/render/values.h"

void criteria_free(criteria *list)
{
    vec_each(criterion, list) {
        free(criterion->resource);
        free(criterion->value);
    }
    vec_free(list);
}

bool relation_scan(const char **cursor, unsigned *relation)
{
    static const struct {
        const char *name;
        unsigned relation;
    } relations[] = {
        {".eq.", EQUAL},        {".ne.", UNEQUAL}, {".lt.", LESS},
        {".le.", LESS | EQUAL}, {".gt.", GREATER}, {".ge.", GREATER | EQUAL},
    };
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        if (text_starts_with(*cursor, relations[i].name)) {
            *cursor += strlen(relations[i].name);
            *relation = relations[i].relation;
            return true;
        }
    }
    return false;
}

bool criteria_add_resources(criteria *list, const char *text)
{
    AUTO_STRINGS strings terms = {0};
    if (!text_split_nested(text, ",", &terms))
        return false;
    vec_each(term, &terms) {
        size_t name_size = strcspn(text_trim(*term), ".");
        const char *value = *term + name_size;
        struct criterion criterion = {.attribute = "Resource_List"};
        if (!name_size || !relation_scan(&value, &criterion.relation) || !*value)
            return false;
        criterion.resource = xmemdup(*term, name_size);
        criterion.value = text_unquote(xstrdup(value));
        vec_push(list, criterion);
    }
    return true;
}

static enum relation compare(enum value_type type, const char *a, const char *b)
{
    if (type == TYPE_STRING || type == TYPE_STRING_ARRAY)
        return strcmp(a, b) < 0 ? LESS : strcmp(a, b) > 0 ? GREATER : EQUAL;
    int64_t left = value_amount(type, a), right = value_amount(type, b);
    return left < right ? LESS : left > right ? GREATER : EQUAL;
}

static bool made_of(const char *text, const char *letters)
{
    return !text[strspn(text, letters)];
}

static bool holds(const struct criterion *criterion, const wire_value *attributes)
{
    const wire_value *value = get(attributes, criterion->attribute);
    if (criterion->resource)
        value = get(value, criterion->resource);
    if (!value)
        return criterion->relation == UNEQUAL;
    AUTO_BUF struct buf rendered = {0};
    value_add(&rendered, value, TIME_EPOCH);
    const char *text = buf_text(&rendered);
    switch (criterion->kind) {
    case CRITERION_COMPARE:
        return criterion->relation & compare(criterion->type, text, criterion->value);
    case CRITERION_ONE_OF:
        return made_of(text, criterion->value);
    case CRITERION_SAME_LETTERS:
        return made_of(text, criterion->value) && made_of(criterion->value, text);
    case CRITERION_PATTERN:
        return fnmatch(criterion->value, text, 0) == 0 || text_equal(criterion->value, text);
    case CRITERION_PRESENT:
        break;
    }
    return true;
}

bool criteria_match(const criteria *list, const wire_value *attributes)
{
    vec_each(criterion, list)
        if (!holds(criterion, attributes))
            return false;
    return true;
}

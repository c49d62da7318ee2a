#include "server/request/search.h"

#include "common/proto/search.h"

static bool read_condition(struct search_condition asked, struct condition *condition,
                           struct error *err)
{
    enum column column = COLUMN_CREATED;
    while (column < COLUMN_COUNT && !text_equal(column_names[column], asked.column))
        column++;
    if (column == COLUMN_COUNT)
        return fail_with(err, E_INVALID_REQUEST, ": there is no column %.80s", asked.column);
    bool is_text = column >= FIRST_TEXT_COLUMN;
    if (is_text != (asked.one_of != NULL) || is_text == (asked.least.given || asked.most.given))
        return fail_with(err, E_INVALID_REQUEST, ": column %s takes %s", asked.column,
                         is_text ? "one_of" : "least or most");
    *condition = (struct condition){column, asked.least.given ? asked.least.value : INT64_MIN,
                                    asked.most.given ? asked.most.value : INT64_MAX,
                                    as_strings(asked.one_of)};
    return true;
}

bool conditions_read(const wire_value *where, condition_list *conditions, struct error *err)
{
    size_t texts = 0;
    wire_each(item, as_list(where)) {
        struct search_condition asked = READ(search_condition, item);
        struct condition condition;
        texts += as_list(asked.one_of).size;
        if (as_list(where).size > MAX_CONDITIONS || texts > MAX_CONDITION_TEXTS)
            return fail_with(err, E_INVALID_REQUEST,
                             ": a search has at most %d conditions and %d texts", MAX_CONDITIONS,
                             MAX_CONDITION_TEXTS);
        if (!read_condition(asked, &condition, err))
            return false;
        vec_push(conditions, condition);
    }
    return true;
}

void conditions_add_texts(condition_list *conditions, enum column column, const char *const *texts,
                          size_t count)
{
    struct condition condition = {.column = column};
    for (size_t i = 0; i < count; i++)
        vec_push(&condition.texts, xstrdup(texts[i]));
    if (count)
        vec_push(conditions, condition);
}

static bool holds(const struct condition *condition, const struct row *summary)
{
    if (condition->column < FIRST_TEXT_COLUMN)
        return summary->numbers[condition->column] >= condition->least &&
               summary->numbers[condition->column] <= condition->most;
    const char *stored = summary->blobs[condition->column - FIRST_TEXT_COLUMN].data;
    vec_each(text, &condition->texts)
        if (strncmp(*text, stored, MAX_COLUMN_SIZE) == 0)
            return true;
    return false;
}

bool conditions_hold(const condition_list *conditions, const struct row *summary)
{
    vec_each(condition, conditions)
        if (!holds(condition, summary))
            return false;
    return true;
}

#include "hooks/expr/term.h"

#include "common/size.h"

void term_free(struct term *term)
{
    vec_each(part, &term->parts)
        term_free(*part);
    vec_free(&term->parts);
    free(term);
}

const char *term_noun(const struct term *term)
{
    static const char *const nouns[] = {
        [TERM_BOOLEAN] = "True or False",
        [TERM_NUMBER] = "a number",
        [TERM_SIZE] = "a size",
        [TERM_STRING] = "a string",
        [TERM_STRING_ARRAY] = "a string array",
        [TERM_TUPLE] = "a tuple",
        [TERM_LIST] = "a list",
        [TERM_SET] = "a set",
        [TERM_MIXED] = "a value of several types",
    };
    return nouns[term->type];
}

bool term_is_numeric(const struct term *term)
{
    return term->type <= TERM_SIZE;
}

static bool literal_size(const struct term *term, struct size *size)
{
    return term->form == FORM_LITERAL &&
           size_parse(PyUnicode_AsUTF8(PyList_GET_ITEM(term->constants, term->constant)), size);
}

static bool spells_size(const struct term *term)
{
    if (term->type != TERM_STRING)
        return false;
    if (term->form != FORM_CHOICE)
        return literal_size(term, &(struct size){0});
    vec_each(part, &term->parts)
        if (!spells_size(*part))
            return false;
    return true;
}

static void become_size(struct term *term)
{
    struct size size = {0};
    if (literal_size(term, &size))
        PyList_SetItem(term->constants, term->constant,
                       python_must(PyLong_FromLongLong(size.bytes)));
    vec_each(part, &term->parts)
        become_size(*part);
    term->type = TERM_SIZE;
}

static void adapt_to_size(struct term *a, struct term *b)
{
    if (a->type == TERM_SIZE && spells_size(b))
        become_size(b);
    else if (b->type == TERM_SIZE && spells_size(a))
        become_size(a);
}

/* A number may stand for bytes, but a resource that counts something else does not. */
static bool may_be_bytes(const struct term *term)
{
    return term->type == TERM_SIZE || (term->type == TERM_NUMBER && term->form != FORM_NAME);
}

static bool same_dimension(const struct term *a, const struct term *b)
{
    if (a->type == TERM_SIZE || b->type == TERM_SIZE)
        return may_be_bytes(a) && may_be_bytes(b);
    return term_is_numeric(a) && term_is_numeric(b);
}

static bool check_displays(const struct source *source, struct term *left, struct term *right)
{
    for (size_t i = 0; i < left->parts.count && i < right->parts.count; i++)
        if (!check_comparable(source, left->parts.items[i], right->parts.items[i]))
            return false;
    return true;
}

static const char *comparison_hint(const struct term *left, const struct term *right)
{
    if (left->type == TERM_STRING_ARRAY || right->type == TERM_STRING_ARRAY)
        return "; write 'item' in NAME";
    if (right->form == FORM_DISPLAY && left->form != FORM_DISPLAY)
        return "; to look for it there, write 'in'";
    if (left->type == TERM_STRING && right->form == FORM_LITERAL)
        return "; put text in quotes";
    if (right->type == TERM_STRING && right->form == FORM_LITERAL && left->type != TERM_SIZE)
        return "; only text takes quotes";
    return "";
}

bool check_comparable(const struct source *source, struct term *left, struct term *right)
{
    adapt_to_size(left, right);
    if (same_dimension(left, right) || (left->type == TERM_STRING && right->type == TERM_STRING))
        return true;
    if (left->form == FORM_DISPLAY && right->form == FORM_DISPLAY && left->type == right->type)
        return check_displays(source, left, right);
    return refuse(source, right->at, "cannot compare %s with %s%s", term_noun(left),
                  term_noun(right), comparison_hint(left, right));
}

bool check_membership(const struct source *source, struct term *item, struct term *container)
{
    if (container->form == FORM_DISPLAY || container->form == FORM_CHOICE) {
        vec_each(part, &container->parts)
            if (container->form == FORM_DISPLAY ? !check_comparable(source, item, *part)
                                                : !check_membership(source, item, *part))
                return false;
        return true;
    }
    if (container->type == TERM_STRING && container->form == FORM_LITERAL)
        return refuse(source, container->at,
                      "this is a string, not a tuple; write == or add a comma, as in ('a100',)");
    if (container->type != TERM_STRING && container->type != TERM_STRING_ARRAY)
        return refuse(source, container->at, "'in' cannot look inside %s", term_noun(container));
    return item->type == TERM_STRING ||
           refuse(source, item->at, "%s is never in %s", term_noun(item), term_noun(container));
}

bool check_condition(const struct source *source, const struct term *term)
{
    if (term->form == FORM_DISPLAY || (term->form == FORM_LITERAL && term->type != TERM_BOOLEAN))
        return refuse(source, term->at,
                      "%s alone is the same everywhere; compare it with something, or look for "
                      "a stray quote or comma",
                      term_noun(term));
    if (term->form == FORM_CHOICE)
        vec_each(part, &term->parts)
            if (!check_condition(source, *part))
                return false;
    return true;
}

bool check_arithmetic(const struct source *source, struct term *term, const char *symbol)
{
    struct term *left = term->parts.items[0], *right = term->parts.items[term->parts.count - 1];
    adapt_to_size(left, right);
    vec_each(part, &term->parts)
        if (!term_is_numeric(*part))
            return refuse(source, (*part)->at, "%s works on numbers and sizes, and this is %s",
                          symbol, term_noun(*part));
    int sizes = (left->type == TERM_SIZE) + (right->type == TERM_SIZE);
    if (*symbol == '*' && sizes == 2)
        return refuse(source, right->at, "cannot multiply a size by a size");
    if (strchr("+-", *symbol) && !same_dimension(left, right))
        return refuse(source, right->at, "%s cannot join %s and %s", symbol, term_noun(left),
                      term_noun(right));
    bool is_ratio = *symbol == '/' && right->type == TERM_SIZE;
    term->type = sizes && !is_ratio ? TERM_SIZE : TERM_NUMBER;
    return true;
}

void settle_choice(struct term *term)
{
    struct term *widest = term->parts.items[0];
    vec_each(part, &term->parts)
        if (term_is_numeric(*part) && (!term_is_numeric(widest) || (*part)->type > widest->type))
            widest = *part;
    term->type = widest->type;
    vec_each(part, &term->parts) {
        adapt_to_size(widest, *part);
        if ((*part)->type != widest->type && !term_is_numeric(*part))
            term->type = TERM_MIXED;
    }
}

#include "hooks/expr/calls.h"

#include "common/base/text.h"

static bool refuse_argument(const struct source *source, const struct term *argument,
                            const struct callable *callable)
{
    return refuse(source, argument->at, "%s cannot take %s; write %s", callable->name,
                  term_noun(argument), callable->usage);
}

static bool check_extreme(const struct source *source, struct term *call,
                          const struct callable *callable)
{
    struct term *first = call->parts.items[0], *values = call->parts.count == 1 ? first : call;
    if (values == first && (first->form != FORM_DISPLAY || !first->parts.count))
        return refuse_argument(source, first, callable);
    struct term choice = *values;
    settle_choice(&choice);
    vec_each(value, &values->parts) {
        if (!term_is_numeric(*value) && (*value)->type != TERM_STRING)
            return refuse_argument(source, *value, callable);
        if (!check_comparable(source, values->parts.items[0], *value))
            return false;
    }
    call->type = choice.type;
    call->magnitude = choice.magnitude;
    return true;
}

static bool check_abs(const struct source *source, struct term *call,
                      const struct callable *callable)
{
    return check_arithmetic(source, call, callable->name);
}

static bool check_math(const struct source *source, struct term *call,
                       const struct callable *callable)
{
    call->type = TERM_NUMBER;
    vec_each(part, &call->parts)
        if (!term_is_numeric(*part))
            return refuse_argument(source, *part, callable);
    return true;
}

static bool check_len(const struct source *source, struct term *call,
                      const struct callable *callable)
{
    const struct term *argument = call->parts.items[0];
    call->type = TERM_NUMBER;
    return (!term_is_numeric(argument) && argument->type != TERM_MIXED) ||
           refuse_argument(source, argument, callable);
}

static bool check_strings(const struct source *source, const struct term *holder,
                          const struct callable *callable)
{
    vec_each(part, &holder->parts)
        if ((*part)->type != TERM_STRING)
            return refuse_argument(source, *part, callable);
    return true;
}

static bool check_lower(const struct source *source, struct term *call,
                        const struct callable *callable)
{
    call->type = TERM_STRING;
    return check_strings(source, call, callable);
}

static bool check_match(const struct source *source, struct term *call,
                        const struct callable *callable)
{
    const struct term *value = call->parts.items[0], *pattern = call->parts.items[1];
    call->type = TERM_BOOLEAN;
    if (!check_strings(source, call, callable))
        return false;
    return value->form != FORM_LITERAL || pattern->form == FORM_LITERAL ||
           refuse(source, value->at, "the pattern comes second: %s", callable->usage);
}

static bool check_affix(const struct source *source, struct term *call,
                        const struct callable *callable)
{
    const struct term *value = call->parts.items[0], *affix = call->parts.items[1];
    bool several = value->type == TERM_STRING && affix->type == TERM_TUPLE;
    call->type = TERM_BOOLEAN;
    return check_strings(source, several ? affix : call, callable);
}

static const struct callable callables[] = {
    {"min", false, 1, SIZE_MAX, "min(a, b, ...)", check_extreme},
    {"max", false, 1, SIZE_MAX, "max(a, b, ...)", check_extreme},
    {"abs", false, 1, 1, "abs(number)", check_abs},
    {"len", false, 1, 1, "len(string or array)", check_len},
    {"match", false, 2, 2, "match(string, 'glob*')", check_match},
    {"startswith", true, 1, 1, "string.startswith('text')", check_affix},
    {"endswith", true, 1, 1, "string.endswith('text')", check_affix},
    {"lower", true, 0, 0, "string.lower()", check_lower},
    {"sqrt", false, 1, 1, "sqrt(number)", check_math},
    {"pow", false, 2, 2, "pow(base, exponent)", check_math},
    {"exp", false, 1, 1, "exp(number)", check_math},
    {"log", false, 1, 2, "log(number) or log(number, base)", check_math},
    {"log2", false, 1, 1, "log2(number)", check_math},
    {"log10", false, 1, 1, "log10(number)", check_math},
    {"ceil", false, 1, 1, "ceil(number)", check_math},
    {"floor", false, 1, 1, "floor(number)", check_math},
    {"int", false, 1, 1, "int(number)", check_math},
};

const struct callable *callable_find(const char *name, bool is_method)
{
    for (size_t i = 0; i < COUNT_OF(callables); i++)
        if (callables[i].is_method == is_method && text_equal(callables[i].name, name))
            return &callables[i];
    return NULL;
}

bool callable_is_extended(const struct callable *callable)
{
    return callable->check == check_math;
}

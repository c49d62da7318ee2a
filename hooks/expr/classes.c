#include "hooks/expr/classes.h"

#include <float.h>
#include <fnmatch.h>

#include "common/base/text.h"
#include "hooks/expr/runtime.h"

enum {
    MAX_PATTERNS = 8,
    /* What match() costs depends on a value's length, so that is part of its class. */
    LENGTHS = 64,

    WORK_FOR_A_VALUE = 10,
    WORK_FOR_A_TEXT = 30,
    WORK_FOR_A_PATTERN = 50,
};

_Static_assert(LDBL_MANT_DIG >= 64, "Python compares an int with a float exactly");

void classes_add(struct classes *classes, enum probe_kind kind, const struct term *other,
                 bool several)
{
    const struct term *const *literals =
        several ? (const struct term **)other->parts.items : &other;
    size_t count = several ? other->parts.count : 1;
    if (several && other->form != FORM_DISPLAY)
        return;
    for (size_t i = 0; i < count; i++)
        if (literals[i]->form != FORM_LITERAL)
            return;
    for (size_t i = 0; i < count; i++)
        vec_push(&classes->probes,
                 (struct probe){.kind = kind, .constant = (int)literals[i]->constant});
    classes->other_uses--;
}

static bool is_comparison(const struct probe *probe)
{
    return probe->kind <= PROBE_ORDER;
}

static long double number_of(const struct probe *probe)
{
    return probe->is_real ? (long double)probe->real : (long double)probe->whole;
}

struct ordering {
    bool of_texts, natural;
};

static int compare(const void *left, const void *right, void *context)
{
    const struct probe *a = left, *b = right;
    const struct ordering *ordering = context;
    if (!is_comparison(a) || !is_comparison(b))
        return is_comparison(b) - is_comparison(a);
    if (ordering->of_texts)
        return (ordering->natural ? runtime_compare_strings : strcmp)(a->text, b->text);
    return (number_of(a) > number_of(b)) - (number_of(a) < number_of(b));
}

/* False if it is not of the input's sort, as where a later comparison has made a size of it. */
static bool read_literal(struct probe *probe, enum value_type type, PyObject *literal)
{
    if ((type == TYPE_STRING) != (PyUnicode_Check(literal) != 0))
        return false;
    probe->is_real = PyFloat_Check(literal);
    if (type == TYPE_STRING)
        probe->text = PyUnicode_AsUTF8(literal);
    else if (probe->is_real)
        probe->real = PyFloat_AsDouble(literal);
    else
        probe->whole = PyLong_AsLongLong(literal);
    return true;
}

void classes_finish(struct classes *classes, enum value_type type, PyObject *constants)
{
    bool usable = !classes->other_uses && type != TYPE_STRING_ARRAY && type != TYPE_BOOLEAN;
    vec_each(probe, &classes->probes) {
        usable &= read_literal(probe, type, PyList_GET_ITEM(constants, probe->constant));
        classes->comparisons += is_comparison(probe);
        classes->by_order |= probe->kind == PROBE_ORDER;
        classes->by_length |= probe->kind == PROBE_GLOB;
    }
    size_t patterns = classes->probes.count - classes->comparisons;
    if (!usable || patterns > MAX_PATTERNS) {
        classes_free(classes);
        return;
    }
    if (classes->probes.count)
        qsort_r(classes->probes.items, classes->probes.count, sizeof(struct probe), compare,
                &(struct ordering){type == TYPE_STRING, classes->by_order});
    classes->count =
        1 + ((2 * classes->comparisons + 1) << patterns) * (classes->by_length ? LENGTHS : 1);
}

void classes_free(struct classes *classes)
{
    vec_free(&classes->probes);
    *classes = (struct classes){0};
}

/* Odd if it equals a literal; even if it lies between two. */
static size_t interval_of(const struct classes *classes, const struct probe *value, bool of_texts)
{
    struct ordering ordering = {of_texts, classes->by_order};
    size_t low = 0, high = classes->comparisons;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = compare(value, &classes->probes.items[middle], &ordering);
        if (order == 0)
            return 2 * middle + 1;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return classes->by_order ? 2 * low : 0;
}

static bool has_pattern(const char *text, size_t length, const struct probe *probe, uint64_t *work)
{
    size_t size = strlen(probe->text);
    *work += WORK_FOR_A_PATTERN + size * (probe->kind == PROBE_GLOB ? length : 1);
    switch (probe->kind) {
    case PROBE_PREFIX:
        return text_starts_with(text, probe->text);
    case PROBE_SUFFIX:
        return size <= length && text_equal(text + length - size, probe->text);
    case PROBE_SUBSTRING:
        return strstr(text, probe->text) != NULL;
    default:
        return fnmatch(probe->text, text, 0) == 0;
    }
}

/* Python may read other than ASCII differently, so such a text has no class; nor has a long one. */
static size_t class_of_text(const struct classes *classes, const char *text, uint64_t *work)
{
    size_t length = 0;
    *work += WORK_FOR_A_TEXT;
    for (; text[length]; length++)
        if (text[length] & 0x80 || length + 1 == LENGTHS)
            return EXPR_NO_CLASS;
    size_t class = interval_of(classes, &(struct probe){.text = text}, true);
    for (size_t i = classes->comparisons; i < classes->probes.count; i++)
        class = 2 * class + has_pattern(text, length, &classes->probes.items[i], work);
    return 1 + (classes->by_length ? class * LENGTHS + length : class);
}

size_t class_of_number(const struct classes *classes, const struct expr_number *number,
                       uint64_t *work)
{
    *work += WORK_FOR_A_VALUE;
    if (!classes->count || number->kind == NUMBER_OTHER)
        return EXPR_NO_CLASS;
    if (number->kind == NUMBER_UNSET || number->kind == NUMBER_FAILED)
        return number->kind == NUMBER_UNSET ? 0 : classes->count;
    struct probe value = number->kind == NUMBER_REAL
                             ? (struct probe){.real = number->real, .is_real = true}
                             : (struct probe){.whole = number->whole};
    return 1 + interval_of(classes, &value, false);
}

size_t class_of(const struct classes *classes, enum value_type type, const struct expr_value *value,
                uint64_t *work)
{
    if (classes->count && value->set && type == TYPE_STRING)
        return class_of_text(classes, value->text, work);
    struct expr_number number = {value->set ? NUMBER_WHOLE : NUMBER_UNSET, .whole = value->amount};
    if (value->set && type == TYPE_FLOAT)
        number = (struct expr_number){NUMBER_REAL, .real = (double)value->amount / FLOAT_SCALE};
    return class_of_number(classes, &number, work);
}

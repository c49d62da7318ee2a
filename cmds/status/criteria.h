/* What qselect asks of a job. */
#pragma once

#include "common/pbs/value.h"

/* A set of the outcomes of a comparison. */
enum relation {
    LESS = 1 << 0,
    EQUAL = 1 << 1,
    GREATER = 1 << 2,
    UNEQUAL = LESS | GREATER,
};

enum criterion_kind {
    CRITERION_COMPARE,
    CRITERION_ONE_OF,       /* the attribute is one of the letters of `value` */
    CRITERION_SAME_LETTERS, /* in any order */
    CRITERION_PRESENT,
    CRITERION_PATTERN, /* as in a shell, or else the very text */
};

struct criterion {
    enum criterion_kind kind;
    const char *attribute;
    char *resource; /* within the attribute, or NULL */
    unsigned relation;
    enum value_type type;
    char *value;
};

typedef VEC(struct criterion) criteria;

void criteria_free(criteria *list);

/* Reads one of `.eq.`, `.ne.`, `.lt.`, `.le.`, `.gt.` and `.ge.`, and moves `*cursor` past it. */
bool relation_scan(const char **cursor, unsigned *relation);

/* Adds `RESOURCE.OP.VALUE,...`, whose types the caller then fills in. */
bool criteria_add_resources(criteria *list, const char *text);

/* An unset attribute differs from every value, and is neither less nor greater. */
bool criteria_match(const criteria *list, const wire_value *attributes);

/* Makes the structs and tables of the .def file that DESCRIPTION names. checker.h shows how. */
#include "common/proto/schema.h"

#define SECTION(title, text)
#define PART(tag, meaning, ...) DESCRIBE(tag, NULL, __VA_ARGS__)
#define MESSAGE(tag, op, meaning, ...) DESCRIBE(tag, op, __VA_ARGS__)
#define REQUIRED(type, name, meaning) DESCRIBE_FIELD(C_TYPE_##type, name, true, ROW_##type)
#define OPTIONAL(type, name, meaning) DESCRIBE_FIELD(C_TYPE_##type, name, false, ROW_##type)

/* clang-format off */
#define C_TYPE_INT          int64_t
#define C_TYPE_MAYBE_INT    struct maybe_int
#define C_TYPE_TIME         int64_t
#define C_TYPE_FLOAT        double
#define C_TYPE_BOOL         bool
#define C_TYPE_TEXT         const char *
#define C_TYPE_BYTES        struct bytes
#define C_TYPE_STRUCT(tag)  struct tag
#define C_TYPE_TEXTS        const wire_value *
#define C_TYPE_LIST_OF(tag) const wire_value *
#define C_TYPE_LIST         const wire_value *
#define C_TYPE_MAP          const wire_value *
#define C_TYPE_ANY          const wire_value *

#define ROW_INT             SCHEMA_INT, NULL
#define ROW_MAYBE_INT       SCHEMA_MAYBE_INT, NULL
#define ROW_TIME            SCHEMA_TIME, NULL
#define ROW_FLOAT           SCHEMA_FLOAT, NULL
#define ROW_BOOL            SCHEMA_BOOL, NULL
#define ROW_TEXT            SCHEMA_TEXT, NULL
#define ROW_BYTES           SCHEMA_BYTES, NULL
#define ROW_STRUCT(tag)     SCHEMA_STRUCT, SCHEMA(tag)
#define ROW_TEXTS           SCHEMA_TEXTS, NULL
#define ROW_LIST_OF(tag)    SCHEMA_LIST, SCHEMA(tag)
#define ROW_LIST            SCHEMA_LIST, NULL
#define ROW_MAP             SCHEMA_MAP, NULL
#define ROW_ANY             SCHEMA_ANY, NULL

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */
#define DESCRIBE(tag, op, ...) struct tag { __VA_ARGS__ };
#define DESCRIBE_FIELD(c_type, name, required, ...) c_type name;
#define SHARED(tag, name) struct tag name;
#define FAILURE(meaning)
#include DESCRIPTION
#undef DESCRIBE
#undef DESCRIBE_FIELD
#undef SHARED
#undef FAILURE

/* The table is in a function, so that its rows can all call their struct `owner`. */
#define DESCRIBE(tag, op, ...)                                                                     \
    static inline const struct schema_field *tag##_fields(void)                                    \
    {                                                                                              \
        UNUSED typedef struct tag owner;                                                           \
        static const struct schema_field fields[] = {__VA_ARGS__ {0}};                             \
        return fields;                                                                             \
    }                                                                                              \
    UNUSED static const struct schema tag##_schema = {op, tag##_fields};
#define DESCRIBE_FIELD(c_type, name, required, ...) {#name, offsetof(owner, name), required, __VA_ARGS__},
#define SHARED(tag, name) {NULL, offsetof(owner, name), true, SCHEMA_SHARED, SCHEMA(tag)},
#define FAILURE(meaning) {NULL, 0, false, SCHEMA_FAILURE, NULL},
#include DESCRIPTION
#undef DESCRIBE
#undef DESCRIBE_FIELD
#undef SHARED
#undef FAILURE
#undef DESCRIPTION
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* What a member runs, by reference: server/store/contents.h has the bytes. */
#pragma once

#include <stdbool.h>

enum {
    CONTENT_HASH_SIZE = 32
};

/* Zeroed refers to no bytes. */
struct content_ref {
    char hash[CONTENT_HASH_SIZE];
    size_t size;
};

/* Members that were submitted together share one. */
struct program {
    size_t holders;
    struct content_ref script, variables;
    struct content_ref common_variables; /* before a member's own, if it has any */
    struct content_ref command; /* a map of `arguments`, `submit_arguments` and `has_script` */
};

struct program *program_hold(struct program *program);
void program_release(struct program *program);
bool program_same_script(const struct program *a, const struct program *b);

/* A range in place of an amount in a chunk: `select=1:ncpus=4-32x2`. The server expands it, and not
 * qsub, since only a resource's type tells a range from a word such as `rack=1-4`. */
#pragma once

#include "common/pbs/resource.h"

/* Whether the select, which may be NULL, has one. */
bool select_has_amount_range(const resource_table *resources, const char *select);

/* Replaces each of a message's `*members` that has a range by one for each step, largest first.
 * If there was any, the new list lies in `*holder`, which the caller frees. */
bool amount_ranges_expand(const resource_table *resources, const wire_value **members,
                          struct message **holder, struct error *err);

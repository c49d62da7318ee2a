/* What a run asked for against what it used, and how it ended. */
#pragma once

#include "common/pbs/charge.h"
#include "common/render/sheet.h"

/* NAN for UNKNOWN. */
double known_amount(int64_t amount);

/* "out of memory (50mb)". */
struct end_words run_end_words(const struct charge *charge);

/* "memory 1gb of 4gb (25%), cpus 2.0 of 4 (50%), ...". */
void usage_describe(struct buf *out, const struct charge *charge);

/* A row for each run. */
void list_usage_begin(struct sheet *sheet);
void list_usage(struct sheet *sheet, const struct charge *charge);

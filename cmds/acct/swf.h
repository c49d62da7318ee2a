/* Runs in the Standard Workload Format, which has numbers in place of names. */
#pragma once

#include "common/base/numbering.h"
#include "common/pbs/charge.h"

/* Zeroed is ready. */
struct swf {
    int64_t lines;
    struct numbering aliases[LABEL_COUNT];
};

void swf_begin(struct buf *out);
void swf_add(struct swf *swf, struct buf *out, const struct charge *charge);
void swf_free(struct swf *swf);

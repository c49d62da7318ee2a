#pragma once

/* A struct run_key has no padding, so that it serves as a hash key. */
#define DESCRIPTION "common/proto/run.def"
#include "common/proto/declare.h"

/* Writes nothing for a span that is not known. */
static inline void put_span(struct writer *out, const char *key, struct output_span span)
{
    if (span.size.given)
        PUT_PART(out, key, output_span, span);
}

/* How many lines a run_chunk has in its job's node file, which pbsdsh counts by. */
static inline int64_t chunk_node_lines(const wire_value *map)
{
    struct run_chunk chunk = READ(run_chunk, map);
    return chunk.mpiprocs.given ? chunk.mpiprocs.value
                                : !chunk.ncpus.given || chunk.ncpus.value > 0;
}

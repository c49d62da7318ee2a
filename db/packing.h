/* Long records and most accounting rows are stored compressed. A set's members repeat one another,
 * accounting repeats its keys and is kept for good, and PostgreSQL's time goes by the page. Its own
 * compression starts only at 2 KB, and is slower. */
#pragma once

#include "db/rows.h"

/* Each gives `blob` itself, or its packed form, which lies in `scratch`. For one thread alone. */
typedef struct blob packer(struct blob blob, struct buf *scratch);

packer record_pack, lines_pack;

/* A new blob. Bytes that are not packed, or do not unpack, come as they are. */
struct blob blob_unpack(struct bytes stored);

/* Long records and accounting rows are stored compressed. A set's members repeat one another, and
 * PostgreSQL's time goes by the page. Its own compression starts only at 2 KB, and is slower. */
#pragma once

#include "db/rows.h"

/* `blob` itself, or its packed form, which lies in `scratch`. */
struct blob blob_pack(struct blob blob, struct buf *scratch);

/* A new blob. Bytes that are not packed, or do not unpack, come as they are. */
struct blob blob_unpack(struct bytes stored);

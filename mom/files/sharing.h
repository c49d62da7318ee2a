/* Giving a new file the contents of another without copying them, where the result is the same. */
#pragma once

#include "mom/files/disk.h"

/* Like draft_create, with all that the file `from` holds. The draft may be a second name of that
 * file, so the caller must remove the first soon, and not write to it. */
struct draft draft_create_from(int from, const char *path, const char *tag);

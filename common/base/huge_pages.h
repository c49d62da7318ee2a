/* For a daemon that may hold millions of records, and visits them in no order. */
#pragma once

#include <stddef.h>

/* Asks the kernel to back that much further growth of the heap with transparent huge pages. It
 * takes only addresses until they are used. If the kernel will not, nothing changes. */
void prefer_huge_pages(size_t size);

#include "common/base/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>

#ifdef WITH_MIMALLOC
#include <mimalloc.h>

/* mimalloc wants its memory aligned to its segments, which are at most this large. */
#define ALIGNMENT ((size_t)64 << 20)

/* mimalloc's own option would also take the pages that an admin has reserved for PostgreSQL. */
void prefer_huge_pages(size_t size)
{
    char *area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area == MAP_FAILED)
        return;
    char *start = area + -(uintptr_t)area % ALIGNMENT;
    if (madvise(area, size, MADV_HUGEPAGE) != 0 ||
        !mi_manage_os_memory(start, size - ALIGNMENT, false, false, true, -1))
        munmap(area, size);
}
#else
void prefer_huge_pages(size_t size)
{
    (void)size;
}
#endif

#include "db/packing.h"

#include <endian.h>
#include <lz4.h>

/* The marker, the plain size in four big-endian bytes, and one LZ4 block. */
enum {
    MARKER = 0xc1, /* begins neither MessagePack nor UTF-8 */
    HEADER_SIZE = 1 + sizeof(uint32_t),
    LEAST_SIZE = 1280, /* above the usual plain job, which would gain nothing */
    MOST_SIZE = WIRE_MAX_SIZE,
};

struct blob blob_pack(struct blob blob, struct buf *scratch)
{
    if (blob.size < LEAST_SIZE || blob.size > MOST_SIZE)
        return blob;
    uint32_t big_endian = htobe32((uint32_t)blob.size);
    char *packed = buf_reserve(scratch, blob.size);
    packed[0] = (char)MARKER;
    memcpy(packed + 1, &big_endian, sizeof big_endian);
    int size = LZ4_compress_default(blob.data, packed + HEADER_SIZE, (int)blob.size,
                                    (int)blob.size - HEADER_SIZE);
    return size > 0 ? (struct blob){packed, HEADER_SIZE + (size_t)size} : blob;
}

struct blob blob_unpack(struct bytes stored)
{
    uint32_t big_endian = 0;
    if (stored.size > HEADER_SIZE && (uint8_t)stored.data[0] == MARKER)
        memcpy(&big_endian, stored.data + 1, sizeof big_endian);
    size_t size = be32toh(big_endian);
    if (size == 0 || size > MOST_SIZE)
        return blob_copy(stored);
    char *plain = xmalloc(size + 1);
    plain[size] = '\0';
    if (LZ4_decompress_safe(stored.data + HEADER_SIZE, plain, (int)stored.size - HEADER_SIZE,
                            (int)size) == (int)size)
        return (struct blob){plain, size};
    free(plain);
    return blob_copy(stored);
}

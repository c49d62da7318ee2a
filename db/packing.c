#include "db/packing.h"

#include <endian.h>
#include <lz4.h>

#include "db/sql.h"

/* The marker, the plain size in four big-endian bytes, and one LZ4 block. If the size's top bit is
 * set, the block refers to db/accounting_words.txt, which must therefore never change. */
enum {
    MARKER = 0xc1, /* begins neither MessagePack nor UTF-8 */
    HEADER_SIZE = 1 + sizeof(uint32_t),
    LEAST_RECORD_SIZE = 1280, /* above the usual plain job, which would gain nothing */
    LEAST_LINES_SIZE = 200,   /* above a deletion or a hold, which come by the thousand */
    MOST_SIZE = WIRE_MAX_SIZE,
};

#define WITH_WORDS (UINT32_C(1) << 31)

/* Gives where the block goes. */
static char *begin_packed(struct blob blob, uint32_t flags, struct buf *scratch)
{
    uint32_t big_endian = htobe32((uint32_t)blob.size | flags);
    char *packed = buf_reserve(scratch, blob.size);
    packed[0] = (char)MARKER;
    memcpy(packed + 1, &big_endian, sizeof big_endian);
    return packed + HEADER_SIZE;
}

struct blob record_pack(struct blob blob, struct buf *scratch)
{
    if (blob.size < LEAST_RECORD_SIZE || blob.size > MOST_SIZE)
        return blob;
    int size = LZ4_compress_default(blob.data, begin_packed(blob, 0, scratch), (int)blob.size,
                                    (int)blob.size - HEADER_SIZE);
    return size > 0 ? (struct blob){scratch->data, HEADER_SIZE + (size_t)size} : blob;
}

struct blob lines_pack(struct blob blob, struct buf *scratch)
{
    /* A copy of it costs less than reading the words again. */
    static LZ4_stream_t primed;
    static bool is_primed;
    if (blob.size < LEAST_LINES_SIZE || blob.size > MOST_SIZE)
        return blob;
    if (!is_primed)
        LZ4_loadDict(&primed, accounting_words, (int)strlen(accounting_words));
    is_primed = true;
    LZ4_stream_t stream = primed;
    int size =
        LZ4_compress_fast_continue(&stream, blob.data, begin_packed(blob, WITH_WORDS, scratch),
                                   (int)blob.size, (int)blob.size - HEADER_SIZE, 1);
    return size > 0 ? (struct blob){scratch->data, HEADER_SIZE + (size_t)size} : blob;
}

struct blob blob_unpack(struct bytes stored)
{
    uint32_t big_endian = 0;
    if (stored.size > HEADER_SIZE && (uint8_t)stored.data[0] == MARKER)
        memcpy(&big_endian, stored.data + 1, sizeof big_endian);
    size_t size = be32toh(big_endian) & ~WITH_WORDS;
    const char *words = be32toh(big_endian) & WITH_WORDS ? accounting_words : "";
    if (size == 0 || size > MOST_SIZE)
        return blob_copy(stored);
    char *plain = xmalloc(size + 1);
    plain[size] = '\0';
    if (LZ4_decompress_safe_usingDict(stored.data + HEADER_SIZE, plain,
                                      (int)stored.size - HEADER_SIZE, (int)size, words,
                                      (int)strlen(words)) == (int)size)
        return (struct blob){plain, size};
    free(plain);
    return blob_copy(stored);
}

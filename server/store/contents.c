#include "server/store/contents.h"

#include <assert.h>
#include <openssl/sha.h>
#include <utlist.h>

#include "server/store/journal.h"
#include "server/store/outbox.h"

enum {
    CACHE_BYTES = 64 << 20,
    QUERY_BYTES = 16 << 20,
    /* Unused contents are pruned a day after they were last stored, so this is well in time. */
    STORE_AGAIN_SECONDS = 60 * 60,
};

struct content {
    char hash[CONTENT_HASH_SIZE];
    struct blob body; /* NULL while it is being fetched */
    int64_t stored;
    UT_hash_handle hh;
    struct content *prev, *next;
};

static struct content *find(struct contents *contents, const char *hash)
{
    struct content *content = NULL;
    HASH_FIND(hh, contents->by_hash, hash, CONTENT_HASH_SIZE, content);
    return content;
}

/* Finds or adds it, as the one used last. */
static struct content *touch(struct contents *contents, const char *hash)
{
    struct content *content = find(contents, hash);
    if (content) {
        DL_DELETE(contents->by_use, content);
    } else {
        content = NEW(struct content);
        memcpy(content->hash, hash, CONTENT_HASH_SIZE);
        HASH_ADD(hh, contents->by_hash, hash, CONTENT_HASH_SIZE, content);
        contents->bytes += sizeof *content;
    }
    DL_APPEND(contents->by_use, content);
    return content;
}

static void fill(struct contents *contents, struct content *content, struct bytes body)
{
    if (content->body.size)
        return;
    free(content->body.data);
    content->body = blob_copy(body);
    contents->bytes += body.size;
}

struct content_ref content_ref_of(struct bytes body)
{
    struct content_ref ref = {.size = body.size};
    if (body.size)
        SHA256((const unsigned char *)body.data, body.size, (unsigned char *)ref.hash);
    return ref;
}

bool content_is_stored(struct server *server, const struct content_ref *ref)
{
    const struct content *content = find(server->contents, ref->hash);
    return content && content->stored &&
           llabs(server_now(server) - content->stored) <= STORE_AGAIN_SECONDS;
}

void content_store_as(struct server *server, const struct content_ref *ref, struct bytes body)
{
    if (body.size == 0)
        return;
    struct content *content = touch(server->contents, ref->hash);
    fill(server->contents, content, body);
    if (content_is_stored(server, ref))
        return;
    struct bytes hash = {ref->hash, sizeof ref->hash};
    journal_row(server, TABLE_CONTENT, (struct row){.blobs = {blob_copy(hash), blob_copy(body)}});
    server->journal->content_bytes += body.size;
    content->stored = server_now(server);
}

struct content_ref content_store(struct server *server, struct bytes body)
{
    struct content_ref ref = content_ref_of(body);
    content_store_as(server, &ref, body);
    return ref;
}

void content_note_stored(struct server *server, const char *hash, struct blob body)
{
    struct content *content = touch(server->contents, hash);
    server->contents->bytes += body.size - content->body.size;
    content->stored = server_now(server);
    free(content->body.data);
    content->body = body;
}

static void send_query(struct server *server)
{
    if (server->contents->wanted)
        outbox_query(server, server->contents->wanted);
    server->contents->wanted = NULL;
    server->contents->wanted_bytes = 0;
}

static void want(struct server *server, const struct content_ref *ref)
{
    struct contents *contents = server->contents;
    if (!contents->wanted)
        contents->wanted = query_create(QUERY_CONTENTS, NULL);
    vec_push(&contents->wanted->keys, blob_copy((struct bytes){ref->hash, sizeof ref->hash}));
    contents->wanted_bytes += ref->size;
    if (contents->wanted_bytes > QUERY_BYTES)
        send_query(server);
}

bool content_get(struct server *server, const struct content_ref *ref, struct bytes *body)
{
    *body = (struct bytes){"", 0};
    if (ref->size == 0)
        return true;
    if (!find(server->contents, ref->hash))
        want(server, ref);
    const struct content *content = touch(server->contents, ref->hash);
    *body = blob_bytes(content->body);
    return content->body.data != NULL;
}

void contents_receive(struct server *server, const struct query *query)
{
    struct contents *contents = server->contents;
    vec_each(row, &query->answer)
        fill(contents, touch(contents, row->blobs[1].data), blob_bytes(row->blobs[0]));
    vec_each(hash, &query->keys)
        fill(contents, touch(contents, hash->data), (struct bytes){"", 0});
}

static void evict_oldest(struct contents *contents)
{
    struct content *content = contents->by_use;
    assert(content && contents->by_hash);
    contents->bytes -= sizeof *content + content->body.size;
    HASH_DEL(contents->by_hash, content);
    DL_DELETE(contents->by_use, content);
    free(content->body.data);
    free(content);
}

void contents_collect(struct server *server)
{
    send_query(server);
    while (server->contents->bytes > CACHE_BYTES)
        evict_oldest(server->contents);
}

void contents_free(struct contents *contents)
{
    while (contents->by_use)
        evict_oldest(contents);
    query_free(contents->wanted);
}

struct program *program_with_variables(struct server *server, struct program *base,
                                       const wire_value *changes)
{
    AUTO_BUF struct buf text = {0};
    struct bytes old;
    if (!changes)
        return program_hold(base);
    content_get(server, &base->variables, &old);
    for (const char *entry = old.data; entry < old.data + old.size; entry += strlen(entry) + 1) {
        AUTO_FREE char *name = xmemdup(entry, strcspn(entry, "="));
        bool changed = false;
        wire_each(pair, as_map(changes))
            changed = changed || text_equal(wire_key(pair), name);
        if (!changed)
            buf_add(&text, entry, strlen(entry) + 1);
    }
    wire_each(pair, as_map(changes))
        if (as_str(&pair->val))
            buf_printf(&text, "%s=%s%c", wire_key(pair), as_str(&pair->val), '\0');
    struct program *program = NEW(struct program);
    *program = *base;
    program->holders = 1;
    program->variables = content_store(server, (struct bytes){buf_text(&text), text.size});
    return program;
}

struct program *program_with_own_variables(struct server *server, struct program *base,
                                           const wire_value *own)
{
    struct program *program = program_with_variables(server, base, own);
    if (own && !base->common_variables.size)
        program->common_variables = base->variables;
    return program;
}

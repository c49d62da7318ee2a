#include "common/base/intern.h"

#include "common/base/hash_index.h"

struct entry {
    uint32_t hash, holders;
    char text[];
};

static struct hash_index entries;

const char *intern(const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text), cursor = 0;
    uint32_t hash = hash_of_bytes(text, size);
    struct entry *entry = NULL;
    while ((entry = hash_index_match(&entries, hash, &cursor)))
        if (strcmp(entry->text, text) == 0)
            return intern_again(entry->text);
    entry = xmalloc(sizeof *entry + size + 1);
    *entry = (struct entry){.hash = hash, .holders = 1};
    memcpy(entry->text, text, size + 1);
    hash_index_add(&entries, hash, entry);
    return entry->text;
}

static struct entry *entry_of(const char *interned)
{
    return (struct entry *)(interned - offsetof(struct entry, text));
}

const char *intern_again(const char *interned)
{
    if (interned)
        entry_of(interned)->holders++;
    return interned;
}

void intern_release(const char *interned)
{
    if (!interned)
        return;
    struct entry *entry = entry_of(interned);
    if (--entry->holders == 0) {
        hash_index_remove(&entries, entry->hash, entry);
        free(entry);
    }
}

void intern_assign(const char **slot, const char *text)
{
    const char *old = *slot;
    *slot = intern(text);
    intern_release(old);
}

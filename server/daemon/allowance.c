#include "server/daemon/allowance.h"

#include <uthash.h>

enum {
    /* An ordinary request is never refused because of the user's other ones. */
    ALWAYS_ALLOWED_BYTES = 16 << 10
};

struct allowance {
    char *key;
    size_t connections, bytes;
    UT_hash_handle hh;
};

bool claim_open(struct allowance **allowances, const struct identity *user, struct claim *claim)
{
    AUTO_FREE char *key = xasprintf("%u@%s", user->uid, user->host);
    struct allowance *allowance = NULL;
    HASH_FIND_STR(*allowances, key, allowance);
    if (!allowance) {
        allowance = NEW(struct allowance);
        allowance->key = xstrdup(key);
        HASH_ADD_KEYPTR(hh, *allowances, allowance->key, strlen(key), allowance);
    }
    if (allowance->connections == ALLOWED_CONNECTIONS)
        return false;
    allowance->connections++;
    *claim = (struct claim){.allowance = allowance};
    return true;
}

void claim_close(struct allowance **allowances, struct claim *claim)
{
    struct allowance *allowance = claim->allowance;
    claim_resize(claim, 0);
    claim->allowance = NULL;
    if (!allowance || --allowance->connections > 0)
        return;
    HASH_DEL(*allowances, allowance);
    free(allowance->key);
    free(allowance);
}

bool claim_resize(struct claim *claim, size_t bytes)
{
    if (!claim->allowance)
        return true;
    size_t total = claim->allowance->bytes - claim->bytes + bytes;
    if (total > ALLOWED_BYTES && bytes > claim->bytes && bytes > ALWAYS_ALLOWED_BYTES)
        return false;
    claim->allowance->bytes = total;
    claim->bytes = bytes;
    return true;
}

#include "server/daemon/user_limits.h"

#include "common/base/table.h"

enum {
    /* An ordinary request is never refused because of the user's other ones. */
    ALWAYS_ALLOWED_BYTES = 16 << 10
};

struct user_limits {
    char *key;
    size_t connections, streams;
    struct user_limits *on_all_hosts; /* which counts the bytes */
    size_t bytes;
    UT_hash_handle hh;
};

static struct user_limits *find_or_add(struct user_limits **by_user, const char *key)
{
    struct user_limits *limits = table_find(*by_user, key);
    if (!limits) {
        limits = NEW(struct user_limits);
        limits->key = xstrdup(key);
        HASH_ADD_KEYPTR(hh, *by_user, limits->key, strlen(key), limits);
    }
    return limits;
}

bool claim_open(struct user_limits **by_user, const struct identity *user, struct claim *claim)
{
    AUTO_FREE char *key = xasprintf("%u@%s", user->uid, user->host);
    struct user_limits *limits = find_or_add(by_user, key);
    if (!limits->on_all_hosts)
        limits->on_all_hosts = user->user ? find_or_add(by_user, user->user) : limits;
    if (limits->connections == ALLOWED_CONNECTIONS)
        return false;
    limits->connections++;
    *claim = (struct claim){.limits = limits};
    return true;
}

void claim_close(struct claim *claim)
{
    claim_resize(claim, 0);
    if (claim->limits)
        claim->limits->connections--;
    claim->limits = NULL;
}

bool claim_resize(struct claim *claim, size_t bytes)
{
    if (!claim->limits)
        return true;
    struct user_limits *user = claim->limits->on_all_hosts;
    size_t total = user->bytes - claim->bytes + bytes;
    if (total > ALLOWED_BYTES && bytes > claim->bytes && bytes > ALWAYS_ALLOWED_BYTES)
        return false;
    user->bytes = total;
    claim->bytes = bytes;
    return true;
}

size_t *claim_streams(const struct claim *claim)
{
    return claim->limits ? &claim->limits->streams : NULL;
}

static void entry_free(struct user_limits *limits)
{
    free(limits->key);
    free(limits);
}

void user_limits_free(struct user_limits **by_user)
{
    table_clear(*by_user, entry_free);
}

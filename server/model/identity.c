#include "server/model/identity.h"

#include "common/base/intern.h"
#include "common/pbs/accounts.h"

struct identity identity_copy(const struct identity *identity)
{
    return (struct identity){.uid = identity->uid,
                             .origin = identity->origin,
                             .user = intern(identity->user),
                             .group = intern(identity->group),
                             .groups = intern(identity->groups),
                             .host = intern(identity->host),
                             .key = intern(identity->key)};
}

void identity_release(struct identity *identity)
{
    intern_release_all(identity->user, identity->group, identity->groups, identity->host,
                       identity->key);
    *identity = (struct identity){0};
}

char *identity_format(const struct identity *identity)
{
    struct buf out = {0};
    buf_add_text(&out, identity->user);
    buf_add_char(&out, '@');
    buf_add_text(&out, identity->host);
    return buf_take(&out);
}

bool identity_is_user(const struct identity *identity)
{
    return identity->origin == ORIGIN_LOCAL || identity->origin == ORIGIN_RELAYED;
}

char *identity_owner_key(const struct identity *owner)
{
    return is_system_uid(owner->uid) ? identity_format(owner) : xstrdup(owner->user);
}

strings identity_owner_keys(const struct identity *identity)
{
    strings keys = {0};
    vec_push(&keys, identity_format(identity));
    if (!is_system_uid(identity->uid) || identity->origin == ORIGIN_LOCAL)
        vec_push(&keys, xstrdup(identity->user));
    return keys;
}

bool identity_in_group(const struct identity *identity, const char *group)
{
    AUTO_STRINGS strings groups = text_split(identity->groups, ',');
    return strings_contain(&groups, group);
}

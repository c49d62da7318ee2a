#include "server/daemon/digests.h"

#include "common/base/table.h"

#define QUIET_SECONDS 2.0
#define LONGEST_WAIT_SECONDS 60.0

enum {
    /* So many jobs still get a mail each, at once. */
    MAX_SINGLE = 10,
    /* Within the size of a message that every mail server takes. */
    MAX_LIST_SIZE = 1 << 20,
};

/* One owner's news for one list of recipients. It lasts until none has come for a while. */
struct digest {
    struct digests *digests;
    char *key;
    VEC(struct mail *) first; /* of those that wait */
    size_t waiting, listed, sent;
    struct buf list;
    bool has_one_cause;
    ev_tstamp began;
    ev_timer timer;
    UT_hash_handle hh;
};

struct digests {
    struct ev_loop *loop;
    struct mailer *mailer;
    struct digest *table;
};

static bool is_flood(const struct digest *digest)
{
    return digest->sent + digest->waiting > MAX_SINGLE ||
           (digest->waiting > 1 && digest->has_one_cause);
}

/* The first mail stays whole, and the others follow it as a list. */
static void merge(struct digest *digest)
{
    struct mail *mail = digest->first.items[0];
    const char *end = strchr(strstr(mail->text, "\nSubject: ") + 1, '\n');
    struct buf text = {0};
    buf_printf(&text, "%.*s and %zu more%s\nLikewise:\n%s", (int)(end - mail->text), mail->text,
               digest->waiting - 1, end, buf_text(&digest->list));
    if (digest->listed < digest->waiting - 1)
        buf_printf(&text, "and %zu more\n", digest->waiting - 1 - digest->listed);
    free(mail->text);
    mail->text = buf_take(&text);
    while (digest->first.count > 1)
        mail_free(digest->first.items[--digest->first.count]);
}

static void pass_on(struct digest *digest)
{
    if (digest->waiting > 1 && is_flood(digest))
        merge(digest);
    vec_each(mail, &digest->first)
        mailer_send(digest->digests->mailer, *mail);
    digest->sent += digest->first.count;
    digest->first.count = digest->waiting = digest->listed = 0;
    digest->has_one_cause = false;
    buf_free(&digest->list);
}

static void drop(struct digest *digest)
{
    ev_timer_stop(digest->digests->loop, &digest->timer);
    HASH_DEL(digest->digests->table, digest);
    vec_free(&digest->first);
    free(digest->key);
    free(digest);
}

static void look_again_after(struct digest *digest, double seconds)
{
    ev_timer_stop(digest->digests->loop, &digest->timer);
    ev_timer_set(&digest->timer, seconds, 0);
    ev_timer_start(digest->digests->loop, &digest->timer);
}

static void on_timer(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct digest *digest = timer->data;
    if (!digest->waiting) {
        drop(digest);
        return;
    }
    pass_on(digest);
    look_again_after(digest, QUIET_SECONDS);
}

static struct digest *digest_for(struct digests *digests, const struct mail *mail)
{
    AUTO_FREE char *recipients = strings_join(&mail->recipients, ",");
    AUTO_FREE char *key = xasprintf("%s %s %s", mail->owner, recipients, mail->mailer);
    struct digest *digest = table_find(digests->table, key);
    if (digest)
        return digest;
    digest = NEW(struct digest);
    *digest = (struct digest){.digests = digests, .key = xstrdup(key)};
    ev_init(&digest->timer, on_timer);
    digest->timer.data = digest;
    HASH_ADD_KEYPTR(hh, digests->table, digest->key, strlen(key), digest);
    return digest;
}

void digests_send(struct digests *digests, struct mail *mail, bool busy)
{
    if (!mail->summary) {
        mailer_send(digests->mailer, mail);
        return;
    }
    struct digest *digest = digest_for(digests, mail);
    if (digest->waiting++ == 0) {
        digest->began = ev_now(digests->loop);
    } else if (digest->list.size < MAX_LIST_SIZE) {
        buf_printf(&digest->list, "%s\n", mail->summary);
        digest->listed++;
    }
    digest->has_one_cause = digest->has_one_cause || mail->is_consequence;
    if (digest->first.count < MAX_SINGLE)
        vec_push(&digest->first, mail);
    else
        mail_free(mail);
    /* No wait still gathers all that one commit has released. */
    bool may_go_on = digest->sent + digest->waiting > MAX_SINGLE || (busy && digest->has_one_cause);
    if (ev_now(digests->loop) - digest->began < LONGEST_WAIT_SECONDS)
        look_again_after(digest, may_go_on ? QUIET_SECONDS : 0);
}

struct digests *digests_create(struct ev_loop *loop, struct mailer *mailer)
{
    struct digests *digests = NEW(struct digests);
    *digests = (struct digests){.loop = loop, .mailer = mailer};
    return digests;
}

void digests_destroy(struct digests *digests)
{
    while (digests->table) {
        pass_on(digests->table);
        drop(digests->table);
    }
    free(digests);
}

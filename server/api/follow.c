#include "server/api/follow.h"

#include "common/proto/events.h"
#include "server/report/feed.h"
#include "server/report/view.h"
#include "server/request/access.h"

enum {
    MAX_EVENTS = 1000
};

static bool is_own_or_public(const struct identity *user, const struct feed_entry *entry)
{
    return !entry->job || (text_equal(user->user, entry->name) &&
                           identity_owns(user, &(struct job){.owner = {.uid = entry->uid,
                                                                       .user = entry->name,
                                                                       .host = entry->host}}));
}

static bool is_asked_for(const struct follow_request *asked, const struct feed_entry *entry)
{
    return !asked->last_job ||
           (entry->job && entry->job >= asked->first_job && entry->job <= asked->last_job);
}

/* The first number from `number` on whose event the user asks for and may see, or else the feed's
 * next. */
static int64_t next_visible(const struct request *request, const struct follow_request *asked,
                            bool sees_all, int64_t number)
{
    const struct feed *feed = request->server->feed;
    int64_t end = feed_next(request->server);
    for (; number < end; number++) {
        const struct feed_entry *entry = feed_entry(feed, number);
        if (is_asked_for(asked, entry) && (sees_all || is_own_or_public(request->user, entry)))
            break;
    }
    return number;
}

static void put_event(struct request *request, int64_t number)
{
    const struct server *server = request->server;
    const struct feed_entry *entry = feed_entry(server->feed, number);
    AUTO_FREE char *id = entry->job ? jobid_format(entry->job, entry->index, server->name)
                         : text_equal(entry->kind, "node")
                             ? xstrdup(entry->name)
                             : xasprintf("%s.%s", entry->name, server->name);
    PUT_PART(&request->reply, NULL, followed_event,
             {number, entry->kind, id, entry->state, {entry->has_ended, entry->exit_status}});
}

bool handle_follow(struct request *request, UNUSED struct error *err)
{
    struct server *server = request->server;
    struct follow_request asked = READ(follow_request, request->body);
    int64_t from = request->next_event ? request->next_event : asked.from, end = feed_next(server);
    if (from < feed_oldest(server) || from > end) {
        PUT_FIELDS(&request->reply, follow_reply, {.next = end, .missed = from != 0});
        return true;
    }
    bool sees_all = may_view_all(request);
    from = next_visible(request, &asked, sees_all, from);
    if (from == end && asked.wait) {
        request->next_event = end;
        request->waiting = request->follows = true;
        server->feed->awaited = server->feed->awaited ? server->feed->awaited : end;
        return true;
    }
    put_list(&request->reply, KEY(follow_reply, events));
    for (size_t count = 0; from < end && count < MAX_EVENTS; count++) {
        put_event(request, from);
        from = next_visible(request, &asked, sees_all, from + 1);
    }
    put_end(&request->reply);
    PUT_FIELDS(&request->reply, follow_reply, {.next = from});
    return true;
}

void followers_wake(struct server *server)
{
    if (!server->feed->awaited || server->feed->awaited == feed_next(server))
        return;
    server->feed->awaited = 0;
    for (struct request *request = server->requests->parked; request; request = request->next) {
        if (request->follows)
            request_wake(request);
        request->follows = false;
    }
}

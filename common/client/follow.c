#include "common/client/follow.h"

enum follow_result events_follow(struct client *client, struct follow_request *asked,
                                 void (*visit)(void *context, const struct followed_event *event),
                                 void *context, struct error *err)
{
    bool was_patient = client->patient;
    BEGIN_QUERY(client, follow_request, *asked);
    client->patient = was_patient || (asked->wait && asked->from);
    AUTO_MESSAGE struct message *message = client_call(client, SCHEMA(follow_reply), err);
    client->patient = was_patient;
    if (!message)
        return FOLLOW_FAILED;
    struct follow_reply reply = READ(follow_reply, message->body);
    bool afresh = reply.missed || !asked->from;
    wire_each(event, as_list(reply.events))
        visit(context, &READ(followed_event, event));
    asked->from = reply.next;
    return afresh ? FOLLOW_LIST_AFRESH : FOLLOW_OK;
}

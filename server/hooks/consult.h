/* A request's call to the hooks, and what every kind of event tells them. */
#pragma once

#include "server/hooks/pool.h"

/* With neither, the request waits, or else `err` is the refusal. */
struct consultation {
    struct task *task;         /* nobody was asked yet: add the event's fields, and send it */
    const wire_value *verdict; /* the hooks accepted. It lasts as long as the request */
};

/* A verdict on an older revision of `job`, which may be NULL, does not count. */
struct consultation consult(struct request *request, const char *event, const struct job *job,
                            struct error *err);
void consult_send(struct request *request, struct task *task);

/* An event that the request sets off. It has no `ask` yet. */
struct event_message event_of_request(const struct request *request, const char *event);

/* What passes on the socket that a shepherd inherits from its agent, a packet at a time. The agent
 * sends a run only to a shepherd that is new or has asked for one, and closes the socket when it
 * has no further use for the shepherd. */
#pragma once

#include "mom/messages.h"

/* An agent may start the shepherd of a later release, so the numbers stay. */
enum duty {
    DUTY_PREPARE = 0, /* there is no run yet */
    DUTY_START = 1,
    DUTY_TAKE_OVER = 2, /* clear up after a shepherd that has died */
};

struct assignment {
    enum duty duty;
    struct run_key key;
    int record; /* locked */
    int socket; /* for this run's orders and reports */
};

/* False and errno on failure. */
bool assignment_send(int control, const struct assignment *assignment);

/* Waits. False if no more will come. */
bool assignment_receive(int control, struct assignment *assignment);

/* A shepherd asks for another, and the agent hears it: false if the shepherd has gone instead. */
void assignment_ask(int control);
bool assignment_is_wanted(int control);

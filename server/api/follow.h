/* event.follow */
#pragma once

#include "server/request/request.h"

bool handle_follow(struct request *request, struct error *err);

/* After a commit: lets those that wait for an event run again, if there is a new one. */
void followers_wake(struct server *server);

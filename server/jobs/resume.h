/* Whether a suspended run may have its place back. */
#pragma once

#include "server/model/reservation.h"

enum resume_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_NODES,
    OBSTACLE_RESERVATION,
    OBSTACLE_LIMIT,
};

/* `err` gets the cause alone, as in "other jobs use its nodes". */
enum resume_obstacle run_resume_obstacle(struct server *server, struct run *run, struct error *err);

/* One that needs the run's place before the rest of its walltime has passed, or NULL. */
const struct reservation *run_reservation_in_way(struct server *server, const struct run *run);

/* Whether it waits to resume, and newer work has to leave it room. */
bool run_keeps_its_place(const struct server *server, const struct run *run);

/* What each user, group or project has used, and the fairshare factors that follow from it. A
 * start or an end only changes a rate; usage is stored, and the scheduler told, a moment later. */
#pragma once

#include "common/pbs/fairshare.h"
#include "server/model/event.h"
#include "server/model/server.h"

#define USAGE_KEY "usage/"

struct fairshare {
    struct share_account *accounts;
    const char *entity, *resource; /* interned: the settings that the usage was counted by */
    int64_t half_life;
    int64_t due_ms;
};

/* Takes up the stored usage and the runs that are under way. */
void fairshare_open(struct server *server);
void fairshare_free(struct fairshare *fairshare);

/* Stores what has changed, and sends the factors if the formula reads them. */
void fairshare_publish(struct server *server);

/* The record of one entity. Nothing is written for one that has no usage left. */
void fairshare_put_record(const struct server *server, const char *name, struct writer *out);
void fairshare_restore(struct server *server, const char *name, const wire_value *record);

void fairshare_on_event(struct server *server, const struct event *event);

/* Fills the tree with the usage so far, and the factors. */
void fairshare_reckon(struct server *server, struct share_tree *tree);

/* Brings the usage up to now. True if any job runs. */
bool fairshare_settle(struct server *server);

/* Gives what it was before. */
double fairshare_set_usage(struct server *server, const char *name, double amount);

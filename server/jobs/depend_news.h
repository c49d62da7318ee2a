/* Tells a job's dependents that it has started or ended, in slices. Until one is told, it stays
 * held.
 *
 * A need that is met changes no record, unless it was its job's last. So at a start, a stored need
 * on a job or subjob that has ended counts as met. What makes that safe: an end that dooms a
 * dependent is stored as news in the same commit, and is kept until all of them have been told. */
#pragma once

#include "server/model/event.h"
#include "server/model/job.h"

#define NEWS_KEY "ended/"

struct depend_news {
    struct news *untold;          /* the latest last */
    struct stored_news *restored; /* by job, until depend_news_open */
};

void depend_on_event(struct server *server, const struct event *event);

/* Call it before each batch is taken. */
void depend_news_store(struct server *server);

/* At a start: restore each record, then the needs of each job before it is resumed, then open. */
void depend_news_restore(struct server *server, const char *key, const wire_value *record);
void depends_restore(struct server *server, struct job *job);
void depend_news_open(struct server *server);

void depend_news_free(struct depend_news *all);

/* A job's attributes, as qstat gets them. */
#pragma once

#include "server/model/shape.h"
#include "server/request/request.h"

struct view {
    struct request *request;
    const struct job *job;
    int64_t index;         /* INDEX_NONE for the job itself */
    const struct run *run; /* may be NULL */
};

/* The attributes that a reader asks for, in the order in which they are listed. */
struct selection {
    enum job_attribute items[JOB_ATTRIBUTE_COUNT];
    size_t count;
    bool variables, command; /* the contents that they need */
    bool estimated, commented;
    bool costly; /* one of them takes longer than a whole row of plain qstat */
};

/* `names` is a list of texts, or NULL for all. */
struct selection selection_of(const wire_value *names);

/* Whether the reader is shown other users' jobs and reservations. */
bool may_view_all(const struct request *request);

/* Asks for the contents that the attributes need, and gives their size. The request may wait. */
size_t view_gather(const struct view *view, const struct selection *selection);

void view_put(const struct view *view, const struct selection *selection, struct writer *out);

/* The rows of `qstat --members`. */
void view_put_members(const struct view *view, struct writer *out);

/* Resource_List, as far as the reader may see it. */
void put_resource_list(const struct view *view, struct writer *out, const struct shape *shape);

char view_state_letter(const struct view *view);

/* Whether the job or subjob has ended, and with what status. */
bool view_has_ended(const struct view *view, int64_t *exit_status);

/* The field `job`, as job.status would list it to that role, but for what is not in memory. */
void put_hook_job(struct server *server, enum role role, const struct job *job,
                  const struct run *run, bool with_members, struct writer *out);

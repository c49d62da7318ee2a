/* A job's attributes, as qstat gets them. */
#pragma once

#include "server/request.h"

struct view {
    struct request *request;
    const struct job *job;
    int64_t index;         /* INDEX_NONE for the job itself */
    const struct run *run; /* may be NULL */
};

/* Which attributes a request asks for. */
struct selection {
    bool wanted[JOB_ATTRIBUTE_COUNT];
};

struct selection selection_of(const wire_value *request);

/* Asks for the contents that the attributes need, and gives their size. The request may wait. */
size_t view_gather(const struct view *view, const struct selection *selection);

void view_put(const struct view *view, const struct selection *selection, struct writer *out);

/* The rows of `qstat --members`. */
void view_put_members(const struct view *view, struct writer *out);

/* Resource_List, as far as the reader may see it. */
void put_resource_list(const struct view *view, struct writer *out, const struct shape *shape);

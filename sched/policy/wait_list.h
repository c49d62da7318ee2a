/* The jobs at the head of the line, in the order in which passes would serve them. Its cost is
 * bounded whatever waits behind. The jobs are chosen in steps, between which the mirror may
 * change. They are then taken as they stand at one moment, and stay so until the list is freed. */
#pragma once

#include "sched/policy/head.h"

/* The mirror's job of that key with all that is to come into play, or NULL. */
struct candidate *waiting_job_of(struct mirror *mirror, struct job_key key);

/* With a `focus`, it leaves out what cannot affect that job's start. If the focus `is_asked`, it is
 * no job of the mirror, has its turns, and stands in for the job of its key. */
struct wait_list wait_list_begin(struct mirror *mirror, struct candidate *focus, bool is_asked);

/* Does a bounded part of the work. True once it has the waiters. */
bool wait_list_step(struct wait_list *list);

/* Keeps only the first `count` waiters. */
void wait_list_cut(struct wait_list *list, size_t count);

void wait_list_free(struct wait_list *list);

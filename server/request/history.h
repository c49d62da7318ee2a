/* What a request has read from the database. Each function that does not have its answer yet
 * asks for it, marks the request as waiting, and gives NULL. */
#pragma once

#include "server/request/request.h"

/* A job from memory or from history, by its id as a user typed it. NULL also if there is none: a
 * wrong server names no job, nor do brackets a plain one. A number alone may name an array. */
struct job *history_named_job(struct request *request, const struct jobid *id);

/* The latest run of a job or a subjob. NULL also if it never started. */
const struct run *history_run(struct request *request, const struct job *job, int64_t index);

/* Those of an array's subjobs that have succeeded, among `ended`. The rows are read a page at a
 * time, and only if some subjob has failed. The answer is incomplete while the request waits. */
rangeset history_successes(struct request *request, const struct job *job, const rangeset *ended);

/* The job of a row that a query for jobs gave, unless memory has a newer state of it. */
struct job *history_job_of_row(struct request *request, const struct row *row);

/* Any other query, told apart by its kind and numbers. `conditions` may be NULL. */
const struct query *history_query(struct request *request, enum query_kind kind,
                                  const int64_t numbers[3], const struct bytes *keys,
                                  size_t key_count, const condition_list *conditions);

/* Stores a long content ahead of the change that uses it, so that no batch is held up by it. */
void history_store_ahead(struct request *request, const struct content_ref *ref, struct bytes body);

/* Sends the query for the jobs that the handler lacked. */
void history_flush(struct request *request);

/* False if the jobs that the request named are too large to be read at once. */
bool history_check_size(const struct request *request, struct error *err);

/* Takes the query. */
void history_receive(struct request *request, struct query *query);
void history_free(struct request *request);

/* The last commit that every request now reading has seen. What finished after it must stay in
 * memory, or a reader would find it in neither place. */
int64_t history_oldest_view(const struct server *server);

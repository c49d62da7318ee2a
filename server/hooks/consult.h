/* A request's question to the hooks, and what every kind of event needs to put and to take. */
#pragma once

#include "server/admission.h"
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

/* Whether a request still waits for its answer. */
bool task_is_asked(struct server *server, const struct task *task);

/* `requestor` and the like. */
void put_requestor(const struct request *request, struct writer *out);

/* The field `job`, as job.status would list it to that role, but for what is not in memory. */
void put_hook_job(struct server *server, enum role role, const struct job *job,
                  const struct run *run, bool with_members, struct writer *out);

/* These check what hooks changed as a user's input is checked, but with a manager's right to set
 * things. `job` is NULL at submission. */
bool take_attributes(struct server *server, const struct identity *owner, const struct job *job,
                     const wire_value *verdict, props *input, struct error *err);

/* Gives canonical values, of which "" unsets. */
bool take_resources(struct server *server, const wire_value *verdict, props *changes,
                    struct error *err);

/* Lays the changes and the verdict's variables over the draft. */
bool draft_revise(struct draft *draft, const props *changes, const wire_value *verdict,
                  struct error *err);

/* The first that a job was placed by, or NULL. */
const char *first_placement_resource(const struct server *server, const props *changes);

/* A hold on `base`, or with `changes` on a program with those variables. The variables of `base`
 * must then be at hand. */
struct program *program_with_variables(struct server *server, struct program *base,
                                       const wire_value *changes);
void member_take_variables(struct server *server, struct member *member, const struct draft *draft);

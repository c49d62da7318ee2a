/* Taking over what hooks have changed in a job. */
#pragma once

#include "common/proto/hooks.h"
#include "server/admit/admission.h"

/* These check what hooks changed as a user's input is checked, but with a manager's right to set
 * things. `job` is NULL at submission. */
bool take_attributes(struct server *server, const struct identity *owner, const struct job *job,
                     const wire_value *verdict, props *input, struct error *err);

/* Gives canonical values, of which "" unsets. */
bool take_resources(struct server *server, struct member_changes verdict, props *changes,
                    struct error *err);

/* Lays the changes and the verdict's variables over the draft. `taken` is the size of the
 * variables that it has. */
bool draft_revise(struct draft *draft, const props *changes, struct member_changes verdict,
                  size_t taken, struct error *err);

/* The first that a job was placed by, or NULL. */
const char *first_placement_resource(const struct server *server, const props *changes);

void member_take_variables(struct server *server, struct member *member, const struct draft *draft);

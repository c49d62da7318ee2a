/* The scheduler's attribute server_dyn_res: an entry `RES !COMMAND` on each line. */
#pragma once

#include "common/base/error.h"
#include "common/base/props.h"
#include "common/base/text.h"

#define DYN_RES "server_dyn_res"

/* Each command, by its resource's name. `text` may be NULL. */
bool dyn_res_parse(const char *text, props *commands, struct error *err);

/* The words of a command that are paths, as far as that can be told without a shell. */
strings dyn_res_paths(const char *command);

/* Whether a value of it has an entry for the resource. */
bool dyn_res_names(const char *text, const char *resource);

/* `qstat --why` and `qsub --dry-run`: the server's explanation, laid out for people. */
#pragma once

#include "cmds/cli/output.h"
#include "common/proto/requests.h"

/* Without an id, `why` is about a dry run. */
bool why_is_never(const struct why_reply *why);
void why_print(struct buf *out, const struct why_reply *why);
void why_json(struct json *json, const struct why_reply *why);

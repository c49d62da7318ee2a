/* One question to a server that may be down or stuck. Unlike a q-command, it does not wait long. */
#pragma once

#include "common/conf.h"
#include "common/wire.h"

/* The reply to a request without fields, or NULL and a sentence in `err`. */
struct message *inquire(const struct conf *conf, const char *op, struct error *err);

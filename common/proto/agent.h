#pragma once

#include "common/proto/basics.h"
#include "common/proto/run.h"

#define DESCRIPTION "common/proto/agent.def"
#include "common/proto/declare.h"

static inline int64_t given_or(struct maybe_int number, int64_t fallback)
{
    return number.given ? number.value : fallback;
}

#pragma once

#include "common/proto/run.h"
#include "common/proto/streams.h"

#define DESCRIPTION "common/proto/services.def"
#include "common/proto/declare.h"

enum {
    /* How long what qattach has started outlives a broken stream. */
    ATTACH_PATIENCE_SECONDS = 60
};

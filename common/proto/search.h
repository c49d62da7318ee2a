#pragma once

#define DESCRIPTION "common/proto/search.def"
#include "common/proto/declare.h"

enum {
    MAX_CONDITIONS = 64,
    MAX_CONDITION_TEXTS = 1000, /* in all */
};

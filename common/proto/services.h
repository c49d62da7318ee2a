#pragma once

#include "common/proto/run.h"
#include "common/proto/streams.h"

#define DESCRIPTION "common/proto/services.def"
#include "common/proto/declare.h"

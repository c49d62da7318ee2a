#pragma once

#include "common/proto/basics.h"
#include "common/proto/run.h"

#define DESCRIPTION "common/proto/hooks.def"
#include "common/proto/declare.h"

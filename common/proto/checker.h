#pragma once

#include "common/proto/basics.h"

#define DESCRIPTION "common/proto/checker.def"
#include "common/proto/declare.h"

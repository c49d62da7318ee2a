#pragma once

#include "common/proto/basics.h"

#define DESCRIPTION "common/proto/budgets.def"
#include "common/proto/declare.h"

#pragma once

#define DESCRIPTION "common/proto/basics.def"
#include "common/proto/declare.h"

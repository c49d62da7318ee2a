#pragma once

#define DESCRIPTION "common/proto/recall.def"
#include "common/proto/declare.h"

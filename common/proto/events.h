#pragma once

#define DESCRIPTION "common/proto/events.def"
#include "common/proto/declare.h"

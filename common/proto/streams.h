#pragma once

#define DESCRIPTION "common/proto/streams.def"
#include "common/proto/declare.h"

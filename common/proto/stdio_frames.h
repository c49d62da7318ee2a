#pragma once

#define DESCRIPTION "common/proto/stdio_frames.def"
#include "common/proto/declare.h"

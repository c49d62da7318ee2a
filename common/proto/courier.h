#pragma once

#define DESCRIPTION "common/proto/courier.def"
#include "common/proto/declare.h"

#pragma once

#define DESCRIPTION "common/proto/hosts.def"
#include "common/proto/declare.h"

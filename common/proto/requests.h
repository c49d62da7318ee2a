/* What commands ask of the server, and its replies. */
#pragma once

#include "common/proto/search.h"

#include "common/proto/run.h"

#define DESCRIPTION "common/proto/requests.def"
#include "common/proto/declare.h"

#define DESCRIPTION "common/proto/job_changes.def"
#include "common/proto/declare.h"

#define DESCRIPTION "common/proto/job_queries.def"
#include "common/proto/declare.h"

#define DESCRIPTION "common/proto/site_requests.def"
#include "common/proto/declare.h"

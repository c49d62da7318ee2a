/* A manager who grants too little, and changes their mind. */
#pragma once

#include "tests/simulation/requests.h"

extern const struct request qbudget_grant, qbudget_revoke, qbudget_users;

/* Once the faults have stopped: the next request that lets all jobs be paid for, or NULL. */
const struct request *grants_relief(void);

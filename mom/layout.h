/* What the agent and its shepherds agree on. Paths are relative to the node's folder,
 * PBS_HOME/mom_priv/NODE, in which both run. docs/agent.md describes it. */
#pragma once

#include "common/pbs/exit_status.h"

#define NODES_FOLDER "mom_priv"
#define RECORDS_FOLDER "runs"
#define SPOOL_FOLDER "spool"
#define UNDELIVERED_FOLDER "undelivered"
#define HOST_INFO_FILE "survey"

/* Among the records, where no user can reach it. */
#define AGENT_SOCKET "agent.sock"

/* pbs_shepherd PBS_HOME NODE TITLE. TITLE is as long as a struct run_name, and the shepherd writes
 * the name of its run over it. */
#define SHEPHERD_PROGRAM "pbs_shepherd"
#define SHEPHERD_IDLE "idle"

/* pbs_shepherd sweep NODE */
#define SHEPHERD_SWEEP "sweep"

/* The courier's arguments. SYSTEM is "" unless the owner may be a system account. */
#define COURIER_PROGRAM "pbs_courier"
enum {
    COURIER_OWNER = 1,
    COURIER_GROUP,
    COURIER_SYSTEM,
    COURIER_WHAT,
    COURIER_PATH,
    COURIER_ARGUMENT_COUNT,
};

/* What a shepherd inherits: see assignment.h. */
enum {
    SHEPHERD_CONTROL_FD = 3
};

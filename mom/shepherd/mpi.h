/* The variables that make MPI launchers use a job's nodes, and pbs_tmrsh in place of ssh. */
#pragma once

#include "mom/shepherd/job.h"

#define MPI_HOST_FILE "OMPI_MCA_orte_default_hostfile"

/* Adds NAME=VALUE to the job's `settings` for each launcher that they do not set up already. Does
 * nothing for a job with one chunk that does not ask for mpiprocs. */
void mpi_add_settings(const struct job *job, strings *settings);

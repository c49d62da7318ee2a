/* One run, from its record to the safe keeping of its outcome. */
#pragma once

#include "mom/assignment.h"

/* Closes the assignment's descriptors. */
void run_tend(const struct assignment *assignment, const char *pbs_home, const char *node);

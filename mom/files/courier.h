/* The agent's service `files`: gives the stream to a courier of its own. */
#pragma once

#include "mom/agent/shepherds.h"

void serve_files(struct shepherds *shepherds, int fd, const wire_value *header);

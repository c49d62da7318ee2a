/* What the far end of a stream can ask of this node. */
#pragma once

#include "mom/agent/shepherds.h"

/* Takes the socket. */
void services_serve(struct shepherds *shepherds, int fd, const wire_value *header);

/* What a job was submitted with, for qstat --script and qresub. */
#pragma once

#include "server/request/request.h"

bool handle_script(struct request *request, struct error *err);
bool handle_recall(struct request *request, struct error *err);

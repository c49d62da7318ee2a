/* How many nodes each thing that a request asks for leaves, in sentences for its owner. */
#pragma once

#include "sched/vacancy.h"

#define add_line(lines, ...) vec_push(lines, xasprintf(__VA_ARGS__))

/* The request has no fault. It visits every node. */
void take_census(const struct vacancy *vacancy, const char *queue, strings *lines);

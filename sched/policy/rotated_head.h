/* The head of the line under round_robin, where it is the front of each rota. See wait_list.h. */
#pragma once

#include "sched/policy/head.h"

/* Sets the list's `segments` and `complete`. */
void rotated_head_measure(struct wait_list *list);

/* Deals out the waiters, which are in the order of their turns, as passes would serve them. An
 * array is cut into pieces, one for each round. It stops where a segment ends before its rota. */
void rotated_head_deal(struct wait_list *list);

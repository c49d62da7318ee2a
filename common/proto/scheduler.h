#pragma once

#include "common/proto/basics.h"

#define DESCRIPTION "common/proto/scheduler.def"
#include "common/proto/declare.h"

struct share_tree;

/* Writes a `fairshare` frame with the factors of a tree that has been weighed. */
void put_fairshare_change(struct writer *out, const struct share_tree *tree);

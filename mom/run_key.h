/* What names one run of a job or subjob. */
#pragma once

#include "common/proto/run.h"

struct run_name {
    char text[64];
};

/* `12.1` for the first run of job 12, `12-7.1` for that of its subjob 7. Names the run's files. */
struct run_name run_key_name(struct run_key key);
bool run_key_parse(const char *name, struct run_key *key);

/* False if the map holds no key. */
bool run_key_get(const wire_value *map, struct run_key *key);

/* What names one run of a job or subjob, and the frames that are about one. */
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

/* Leaves the frame open for more fields. */
void run_frame_begin(struct writer *out, const char *op, struct run_key key);

/* Whole frames. */
void put_run_failed(struct writer *out, struct run_key key, const char *cause, const char *text);
void put_empty_answer(struct writer *out, int64_t ask);
void put_frame_copy(struct writer *out, const struct message *message);

/* Whether it is a run's last report. */
bool is_outcome(const struct message *message);

/* Every attribute of a job, queue, server or node: as text, as JSON or delimited. */
#pragma once

#include "cmds/cli/output.h"
#include "common/render/values.h"

struct field {
    const char *name;  /* GROUP.RESOURCE for one of a group */
    const char *value; /* not yet printable */
};

/* Calls `visit` for each attribute and each resource. Variable_List is one field. */
void each_field(const wire_value *attributes, enum time_style style,
                void (*visit)(struct output *output, struct field field), struct output * output);

/* Adds printable text, broken as PBS breaks it. `column` is the width of what precedes it. */
void add_wrapped(struct buf *out, size_t column, const char *text);

/* Adds the delimiter and `name=value`. */
void dsv_field(struct output *output, struct field field);
void dsv_escape(struct output *output, const char *text);

/* What `qstat -f` prints, in the output's format. `label` is `Job Id`, `Queue` or `Server`. */
void print_full(struct output *output, const char *label, const char *name,
                const wire_value *attributes, bool wrap);

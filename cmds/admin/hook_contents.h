/* A hook's script and config file in qmgr: `import`, `export`, and their part in `print`. */
#pragma once

#include "cmds/admin/config.h"
#include "cmds/admin/script.h"

/* What follows `import hook NAME` or `export hook NAME`. */
struct transfer {
    const char *content_type;
    bool base64;
    const char *path; /* "-" for standard input or output */
};

struct transfer transfer_of(const struct command *command);

/* `script` is where the statement came from. A failure here has the code E_NONE. */
bool transfer_read(const struct transfer *transfer, struct script *script, struct buf *content,
                   struct error *err);

bool hook_import(struct client *client, const char *name, const struct transfer *transfer,
                 const struct buf *content, struct error *err);
bool hook_export(struct client *client, const char *name, const struct transfer *transfer,
                 struct error *err);

/* The commands that would rebuild these hooks. */
bool hooks_print(struct client *client, const object_list *hooks, struct buf *out,
                 struct error *err);

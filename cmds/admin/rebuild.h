/* `print server`: the script that turns a fresh cluster's configuration into this one's. */
#pragma once

#include "cmds/admin/config.h"

struct configuration {
    object_list resources, queues, server, sched;
};

#define AUTO_CONFIGURATION __attribute__((cleanup(configuration_free)))

/* Free `configuration`, which starts zeroed, whether or not this succeeds. */
bool configuration_read(struct client *client, struct configuration *configuration,
                        struct error *err);
void configuration_print(struct buf *out, const struct configuration *configuration);
void configuration_free(struct configuration *configuration);

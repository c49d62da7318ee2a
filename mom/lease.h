/* The node's lease, while the server's node_lease is set. The agent renews it and each shepherd
 * watches it, so jobs end on time even if the agent is dead. Times are by since_boot_ms. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stdint.h>

/* 0 stands for no lease, and so no end. */
int64_t lease_end_ms(void);
bool lease_set_end(int64_t end_ms);

struct lease_watch {
    ev_timer timer;
    void (*expired)(void *context); /* called once */
    void *context;
};

/* Stopping its timer stops it. */
void lease_watch_start(struct ev_loop *loop, struct lease_watch *watch);

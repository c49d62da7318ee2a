/* The end is kept as the time of an empty file: that changes in one step, and on a full disk. */
#include "mom/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/mem.h"

#define LEASE_FILE "lease"

enum {
    /* A lease may be new or shorter by now, and a timer stands still while the host sleeps. */
    LOOK_AGAIN_MS = 2000
};

int64_t lease_end_ms(void)
{
    struct stat status;
    if (stat(LEASE_FILE, &status) != 0)
        return 0;
    return status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
}

bool lease_set_end(int64_t end_ms)
{
    if (!end_ms)
        return unlink(LEASE_FILE) == 0 || errno == ENOENT;
    struct timespec end = {end_ms / 1000, end_ms % 1000 * 1000000};
    AUTO_CLOSE int fd = open(LEASE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    return fd >= 0 && futimens(fd, (struct timespec[]){end, end}) == 0;
}

static void look(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct lease_watch *watch = timer->data;
    int64_t now_ms = since_boot_ms(), end_ms = lease_end_ms();
    if (end_ms && end_ms <= now_ms) {
        ev_timer_stop(loop, timer);
        watch->expired(watch->context);
        return;
    }
    timer->repeat = (double)(end_ms ? MIN(end_ms - now_ms, LOOK_AGAIN_MS) : LOOK_AGAIN_MS) / 1000;
    ev_timer_again(loop, timer);
}

void lease_watch_start(struct ev_loop *loop, struct lease_watch *watch)
{
    ev_init(&watch->timer, look);
    watch->timer.data = watch;
    look(loop, &watch->timer, 0);
}

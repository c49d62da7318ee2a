#include "server/daemon/ready_list.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/mem.h"

struct ready_list {
    struct ev_loop *loop;
    ev_io input; /* of an epoll instance. It is stopped while `turn` is in line */
    struct turn turn;
};

static void on_input(struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    ev_io_stop(loop, watcher);
    turn_ask(&((struct ready_list *)watcher->data)->turn, false);
}

/* The kernel moves the one that it names to the back. */
static void read_first(void *context)
{
    struct ready_list *list = context;
    struct epoll_event event;
    if (epoll_wait(list->input.fd, &event, 1, 0) != 1) {
        ev_io_start(list->loop, &list->input);
        return;
    }
    turn_ask(&list->turn, false);
    channel_read(event.data.ptr);
}

struct ready_list *ready_list_create(struct ev_loop *loop, struct fair_queue *fair_queue,
                                     enum daemon_line line)
{
    struct ready_list *list = NEW(struct ready_list);
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        log_fatal("cannot make an epoll instance: %s", strerror(errno));
    list->loop = loop;
    turn_join_daemons(fair_queue, &list->turn, line, read_first, list);
    ev_io_init(&list->input, on_input, fd, EV_READ);
    list->input.data = list;
    ev_io_start(loop, &list->input);
    return list;
}

void ready_list_destroy(struct ready_list *list)
{
    turn_leave(&list->turn);
    ev_io_stop(list->loop, &list->input);
    close(list->input.fd);
    free(list);
}

void ready_list_add(struct ready_list *list, struct channel *channel)
{
    struct epoll_event event = {EPOLLIN, {.ptr = channel}};
    if (epoll_ctl(list->input.fd, EPOLL_CTL_ADD, channel_socket(channel), &event) == 0)
        channel_leave_reading(channel);
}

void ready_list_remove(struct ready_list *list, const struct channel *channel)
{
    epoll_ctl(list->input.fd, EPOLL_CTL_DEL, channel_socket(channel), NULL);
}

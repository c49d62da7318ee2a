#include "server/model/reservation.h"

#include "common/base/intern.h"
#include "common/base/table.h"

struct reservation *reservation_find(const struct server *server, const char *name)
{
    return table_find(server->reservations, name);
}

const char *queue_home(const struct server *server, const char *queue)
{
    const struct reservation *reservation = reservation_find(server, queue);
    return reservation && reservation->home ? reservation->home : queue;
}

char *reservation_id(const struct server *server, const struct reservation *reservation)
{
    return xasprintf("%s.%s", reservation->name, server->name);
}

void reservation_free(struct server *server, struct reservation *reservation)
{
    intern_release_all(reservation->name, reservation->user, reservation->host, reservation->title,
                       reservation->denial, reservation->group, reservation->entrance,
                       reservation->home);
    shape_release(server, reservation->shape);
    strings_free(&reservation->nodes);
    props_free(&reservation->held);
    free(reservation);
}

bool reservation_holds_nodes(const struct reservation *reservation)
{
    return reservation->state < RESERVATION_ENDING;
}

static bool has_node(const struct reservation *reservation, const struct vnode *vnode)
{
    return reservation_holds_nodes(reservation) &&
           props_get(&reservation->held, vnode->object.name);
}

char *vnode_reservations(const struct server *server, const struct vnode *vnode)
{
    struct buf ids = {0};
    table_each(reservation, server->reservations)
        if (has_node(reservation, vnode))
            buf_printf(&ids, "%s%s.%s", ids.size ? "," : "", reservation->name, server->name);
    return ids.data;
}

bool vnode_is_in_maintenance_window(const struct server *server, const struct vnode *vnode)
{
    table_each(reservation, server->reservations)
        if (!reservation->shape && reservation->state == RESERVATION_RUNNING &&
            has_node(reservation, vnode))
            return true;
    return false;
}

const char *queue_entrance(const struct server *server, const char *queue)
{
    const struct reservation *reservation = queue ? reservation_find(server, queue) : NULL;
    return reservation ? reservation->entrance : NULL;
}

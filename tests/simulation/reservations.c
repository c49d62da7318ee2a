#include "tests/simulation/reservations.h"

#include "common/base/table.h"
#include "common/proto/requests.h"
#include "server/model/reservation.h"
#include "tests/simulation/overrides.h"
#include "tests/simulation/world.h"

static strings names;
static props last_records; /* by id */

void reservations_put_request(struct writer *out, int64_t now, bool by_operator)
{
    static const char *const selects[] = {"1:ncpus=2:mem=2gb", "1:ncpus=4:mem=4gb", "2:ncpus=3"};
    int64_t start = now + roll(8);
    PUT_FIELDS(out, reserve_request, {.start = start, .duration = 5 + roll(30)});
    if (by_operator && one_in(4)) {
        put_list(out, KEY(reserve_request, hosts));
        put_str(out, NULL, node_name((int)roll(NODE_COUNT)));
        put_end(out);
        return;
    }
    PUT_FIELDS(out, reserve_request, {.users = "root"});
    put_map(out, KEY(reserve_request, resources));
    put_str(out, "select", any_of(selects));
    put_str(out, "place", one_in(4) ? "excl" : NULL);
    put_end(out);
}

void reservations_note(const char *id)
{
    vec_push(&names, xmemdup(id, strcspn(id, ".")));
}

const char *reservations_pick(void)
{
    return names.count ? names.items[names.count - 1 - (names.count > 1 && one_in(3))] : NULL;
}

/* It is asked for, confirmed, begun and ended, in that order and each at most once. */
void reservations_enter_record(const char *id, char type)
{
    const char *last = props_get(&last_records, id);
    const char *allowed = !last          ? "U"
                          : *last == 'U' ? "YKk"
                          : *last == 'Y' ? "BKk"
                          : *last == 'B' ? "Fk"
                                         : "";
    require(strchr(allowed, type), "the %c record of %s is repeated, or out of turn", type, id);
    props_set(&last_records, id, (char[]){type, 0});
}

static bool holds_chunks(const struct reservation *reservation)
{
    return reservation->shape && reservation->nodes.count &&
           reservation->state < RESERVATION_ENDING;
}

static void check_promised_at(struct server *server, int64_t time)
{
    int64_t cpus[NODE_COUNT] = {0};
    table_each(reservation, server->reservations) {
        if (!holds_chunks(reservation) || time < reservation->start || time >= reservation->end)
            continue;
        char **name = reservation->nodes.items;
        vec_each(chunk, shape_chunks(server, reservation->shape))
            for (int64_t i = 0; i < chunk->count; i++)
                cpus[node_number(*name++)] += chunk_amount(chunk, "ncpus");
    }
    for (int node = 0; node < NODE_COUNT; node++)
        require(cpus[node] <= NODE_CPUS, "reservations overbook node %s", node_name(node));
}

void reservations_check(struct server *server)
{
    table_each(reservation, server->reservations)
        check_promised_at(server, reservation->start);
    for (const struct run *run = server->active_runs; run; run = run->next) {
        const struct reservation *within = reservation_find(server, run->shape->queue);
        if (!within || job_was_misplaced(run->job->id))
            continue;
        vec_each(site, &run->sites)
            require(strings_contain(&within->nodes, site->vnode), "a job of %s runs on %s",
                    within->name, site->vnode);
    }
}

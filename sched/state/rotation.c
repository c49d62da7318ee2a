#include "sched/state/rotation.h"

void rotation_switch(struct rotation *rotation, bool on)
{
    rotation->on = on;
    if (on && !rotation->rotas.count)
        vec_push(&rotation->rotas, (struct rota){0});
}

int64_t rotation_enrol(struct rotation *rotation, const struct candidate *job)
{
    if (!rotation->on)
        return 0;
    const struct shape *first = job->members[0].shape;
    if (!first->queue->rota && !first->reservation) {
        first->queue->rota = (int64_t)rotation->rotas.count;
        vec_push(&rotation->rotas, (struct rota){0});
    }
    return first->queue->rota;
}

void rotation_begin_pass(struct rotation *rotation)
{
    vec_each(rota, &rotation->rotas)
        *rota = (struct rota){rota->went_at, .goes_at = rota->went_at};
}

/* A job that backfills behind its own queue's top job must not cost that one its turn, or a stream
 * of them could starve it. */
void rotation_advance(struct rotation *rotation, const struct turn *turn, bool started)
{
    if (!rotation->on)
        return;
    struct rota *rota = rota_of(rotation, turn);
    rota->goes_at = ++rotation->clock;
    rota->has_slot |= !started;
    if (!rota->has_slot)
        rota->went_at = rota->goes_at;
}

int turn_compare_bands(const struct turn *a, const struct turn *b)
{
    return a->edition != b->edition ? (int16_t)(b->edition - a->edition)
                                    : level_compare_bands(a->level, b->level);
}

bool rotation_before(const struct rotation *rotation, const struct turn *a, const struct turn *b)
{
    if (!rotation->on || turn_compare_bands(a, b))
        return turn_before(a, b);
    uint64_t first = rota_of(rotation, a)->goes_at, second = rota_of(rotation, b)->goes_at;
    return first != second ? first < second : turn_before(a, b);
}

#include "server/model/slices.h"

#include <sys/param.h>
#include <utlist.h>

#include "common/base/table.h"
#include "server/model/server.h"

enum {
    TURN_SIZE = SLICE_SIZE / 10,
};

struct work_line {
    const void *owner;
    struct work *works;
    struct work_line *prev, *next;
    UT_hash_handle hh;
};

static struct work_line *line_of(struct slices *slices, const void *owner)
{
    struct work_line *line = table_find_key(slices->lines, owner);
    if (!line) {
        line = NEW(struct work_line);
        line->owner = owner;
        HASH_ADD_PTR(slices->lines, owner, line);
        DL_APPEND(slices->turns, line);
    }
    return line;
}

void slices_add(struct server *server, struct work *work, work_step step, const char *owner)
{
    if (work->line)
        return;
    work->step = step;
    work->line = line_of(server->slices, owner ? (const void *)owner : work);
    DL_APPEND(work->line->works, work);
}

void slices_drop(struct server *server, struct work *work)
{
    struct work_line *line = work->line;
    if (!line)
        return;
    work->line = NULL;
    DL_DELETE(line->works, work);
    if (line->works)
        return;
    DL_DELETE(server->slices->turns, line);
    /* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot see that the table has the line */
    HASH_DEL(server->slices->lines, line);
    free(line);
}

bool work_is_queued(const struct work *work)
{
    return work->line != NULL;
}

void slice_spend(struct server *server, int64_t cost)
{
    server->slices->left -= cost;
}

static void give_turn(struct server *server, struct work_line *line)
{
    struct slices *slices = server->slices;
    struct work *work = line->works;
    const void *owner = line->owner;
    int64_t until = MAX(slices->left - TURN_SIZE, 0);
    DL_DELETE(slices->turns, line);
    DL_APPEND(slices->turns, line);
    slices_drop(server, work);
    do {
        slices->left--;
        if (!work->step(server, work))
            return;
    } while (slices->left > until);
    if (work->line)
        return;
    work->line = line_of(slices, owner);
    DL_PREPEND(work->line->works, work);
}

void slices_run(struct server *server)
{
    struct slices *slices = server->slices;
    for (slices->left = slices->size; slices->turns && slices->left > 0;)
        give_turn(server, slices->turns);
}

bool slices_are_pending(const struct server *server)
{
    return server->slices->turns != NULL;
}

void slices_clear(struct server *server)
{
    while (server->slices->turns)
        slices_drop(server, server->slices->turns->works);
}

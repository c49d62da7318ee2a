#include "server/effort.h"

#include "common/intern.h"
#include "server/state.h"

enum {
    /* About half a second of the loop in every five. */
    SUBJOBS_IN_WINDOW = 4000000,
    WINDOW_MS = 5000,
    UNCOMMITTED_BYTES = 8 << 20,
};

/* NULL for operators and managers, who are not held back. */
static struct effort *effort_of(const struct request *request)
{
    struct efforts *efforts = &request->server->efforts;
    if (request->role >= ROLE_OPERATOR)
        return NULL;
    vec_each(effort, &efforts->users)
        if (effort->user == request->user->user)
            return effort;
    vec_push(&efforts->users, (struct effort){.user = intern(request->user->user)});
    return &efforts->users.items[efforts->users.count - 1];
}

bool effort_take_subjobs(const struct request *request, int64_t count, struct error *err)
{
    struct effort *effort = effort_of(request);
    if (!effort)
        return true;
    if (llabs(request->server->now_ms - effort->subjobs_since_ms) >= WINDOW_MS) {
        effort->subjobs = 0;
        effort->subjobs_since_ms = request->server->now_ms;
    }
    if (effort->subjobs + count > SUBJOBS_IN_WINDOW)
        return fail_with(err, E_NO_RESOURCES, ": you may name %d subjobs in %d s; try again for",
                         SUBJOBS_IN_WINDOW, WINDOW_MS / 1000);
    effort->subjobs += count;
    return true;
}

void effort_await_room(struct request *request)
{
    struct effort *effort = effort_of(request);
    if (effort && effort->bytes_batch <= request->server->journal.committed)
        effort->bytes = 0;
    if (effort && effort->bytes > UNCOMMITTED_BYTES)
        request->waiting = request->wants_contents = request->server->efforts.awaits_commit = true;
}

void effort_add_bytes(const struct request *request, size_t bytes)
{
    struct effort *effort = effort_of(request);
    if (!effort)
        return;
    if (effort->bytes == 0)
        effort->bytes_batch = journal_covering_sequence(&request->server->journal);
    effort->bytes += bytes;
}

void efforts_committed(struct server *server)
{
    if (server->efforts.awaits_commit)
        requests_contents_arrived(server);
    server->efforts.awaits_commit = false;
}

void efforts_free(struct efforts *efforts)
{
    vec_each(effort, &efforts->users)
        intern_release(effort->user);
    vec_free(&efforts->users);
}

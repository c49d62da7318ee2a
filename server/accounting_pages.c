/* The accounting rows, a page at a time. A query looks at one page's worth of rows, whoever may see
 * them, so that it never keeps the database's other readers waiting for long. */
#include "server/handlers.h"
#include "server/state.h"

enum {
    PAGE_ROWS = 1000,
    PAGE_SIZE = 4 << 20,
};

static const struct query *query_page(struct request *request)
{
    int64_t job = get_int(request->body, "job", 0), from = get_int(request->body, "from", 0);
    AUTO_STRINGS strings owners = identity_owner_keys(request->user);
    AUTO_FREE struct bytes *keys = xcalloc(owners.count, sizeof *keys);
    for (size_t i = 0; i < owners.count; i++)
        keys[i] = (struct bytes){owners.items[i], strlen(owners.items[i])};
    const int64_t numbers[] = {from, PAGE_ROWS, job ? job : get_int(request->body, "since", 0)};
    return history_query(request, job ? QUERY_JOB_PAGE : QUERY_LOG_PAGE, numbers, keys,
                         request->role >= ROLE_MANAGER ? 0 : owners.count);
}

bool handle_accounting(struct request *request, struct error *err)
{
    if (!request->user->user)
        return fail_with(err, E_BAD_USER, ": the user has no account");
    const struct query *query = query_page(request);
    if (!query)
        return false;
    struct writer *out = &request->reply;
    size_t taken = 0;
    put_list(out, "rows");
    while (taken < query->answer.count && out->buf.size < PAGE_SIZE) {
        const struct blob *lines = &query->answer.items[taken++].blobs[0];
        if (lines->size)
            put_str(out, NULL, lines->data);
    }
    put_end(out);
    if (taken == PAGE_ROWS || taken < query->answer.count)
        put_int(out, "next", query->answer.items[taken - 1].numbers[0] + 1);
    return true;
}

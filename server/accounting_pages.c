/* The accounting rows, a page at a time. A query looks at one page's worth of rows, whoever may see
 * them, so that it never keeps the database's other readers waiting for long. */
#include "server/handlers.h"
#include "server/state.h"

enum {
    PAGE_ROWS = 1000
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

bool handle_accounting(struct request *request, UNUSED struct error *err)
{
    const struct query *query = query_page(request);
    if (!query)
        return false;
    struct writer *out = &request->reply;
    const row_list *rows = &query->answer;
    put_list(out, "rows");
    vec_each(row, rows)
        if (row->blobs[0].size)
            put_str(out, NULL, row->blobs[0].data);
    put_end(out);
    if (rows->count == PAGE_ROWS || query->cut)
        put_int(out, "next", rows->items[rows->count - 1].numbers[0] + 1);
    return true;
}

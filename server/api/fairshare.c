/* Showing and setting fairshare usage. */
#include "server/limits/fairshare.h"
#include "common/base/table.h"
#include "common/pbs/policy_words.h"
#include "common/pbs/preempt_words.h"
#include "server/api/handlers.h"
#include "server/model/object.h"
#include "server/report/audit.h"

enum {
    MAX_ENTITY_NAME = 1024,
};

#define MOST_USAGE 1e30

bool handle_fairshare_status(struct request *request, UNUSED struct error *err)
{
    struct server *server = request->server;
    struct writer *out = &request->reply;
    AUTO_SHARE_TREE struct share_tree tree = {0};
    fairshare_settle(server);
    fairshare_reckon(server, &tree);
    PUT_FIELDS(
        out, fairshare_reply,
        {.entity = server->fairshare->entity,
         .resource = server->fairshare->resource,
         .half_life = object_value(server->config.objects[KIND_SCHED], "fairshare_half_life"),
         .used = order_reads_usage(server_setting(server, "job_sort_formula")) ||
                 preemption_reads_shares(&server->config.objects[KIND_SCHED]->attributes)});
    put_list(out, KEY(fairshare_reply, shares));
    table_each(share, tree.by_name)
        PUT_PART(out, NULL, listed_share,
                 {.path = share->path,
                  .name = share->name,
                  .shares = share->shares,
                  .target = share->target,
                  .usage = share->usage,
                  .used = tree.root->usage > 0 ? share->usage / tree.root->usage : 0,
                  .factor = share->factor});
    put_end(out);
    return true;
}

bool handle_fairshare_set(struct request *request, struct error *err)
{
    struct set_usage_request asked = READ(set_usage_request, request->body);
    if (!*asked.name || strlen(asked.name) > MAX_ENTITY_NAME ||
        !(asked.usage >= 0 && asked.usage <= MOST_USAGE))
        return fail_with(err, E_BAD_VALUE, ": give a name, and a usage of 0 or more");
    double before = fairshare_set_usage(request->server, asked.name, asked.usage);
    audit(request->server, "fairshare %s: usage from %.0f to %.0f", asked.name, before,
          asked.usage);
    fairshare_publish(request->server);
    return true;
}

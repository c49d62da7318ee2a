#include "common/proto/scheduler.h"

#include "common/base/table.h"
#include "common/pbs/fairshare.h"

static void put_shares(struct writer *out, const char *key, const struct share_tree *tree,
                       size_t offset)
{
    put_map(out, key);
    table_each(share, tree->by_name)
        put_float(out, share->name, *(const double *)((const char *)share + offset));
    put_end(out);
}

void put_fairshare_change(struct writer *out, const struct share_tree *tree)
{
    const struct share newcomer = share_newcomer(tree);
    BEGIN_MESSAGE(out, fairshare_change,
                  {.others = newcomer.factor,
                   .other_target = newcomer.target,
                   .other_burden = newcomer.burden});
    put_shares(out, KEY(fairshare_change, factors), tree, offsetof(struct share, factor));
    put_shares(out, KEY(fairshare_change, targets), tree, offsetof(struct share, target));
    put_shares(out, KEY(fairshare_change, burdens), tree, offsetof(struct share, burden));
    frame_end(out);
}

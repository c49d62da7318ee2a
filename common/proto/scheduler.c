#include "common/proto/scheduler.h"

#include "common/base/table.h"
#include "common/pbs/fairshare.h"

void put_fairshare_change(struct writer *out, const struct share_tree *tree)
{
    BEGIN_MESSAGE(out, fairshare_change, {.others = share_newcomer_factor(tree)});
    put_map(out, KEY(fairshare_change, factors));
    table_each(share, tree->by_name)
        put_float(out, share->name, share->factor);
    put_end(out);
    frame_end(out);
}

#include "sched/simulate/shares.h"

#include "common/base/table.h"
#include "common/pbs/fairshare.h"
#include "common/pbs/policy_words.h"
#include "common/pbs/preempt_words.h"

struct shares shares_create(const struct site *site)
{
    bool used = order_reads_shares(props_get(&site->server, "job_sort_formula"),
                                   props_get(&site->sched, "job_sort_key")) ||
                preemption_reads_shares(&site->sched);
    return (struct shares){
        .site = site,
        .measure = used ? site_share_measure(site) : NULL,
        .half_life = value_amount(TYPE_DURATION, site_sched_value(site, "fairshare_half_life")),
    };
}

void shares_free(struct shares *shares)
{
    table_clear(shares->accounts, free);
    free(shares->measure);
}

void shares_book(struct shares *shares, const struct trace_job *job, const props *charge,
                 int64_t price, int sign, int64_t now)
{
    if (!shares->measure)
        return;
    const char *kind = site_sched_value(shares->site, "fairshare_entity");
    struct share_names names = {job->owner, job->group, job->project, job->account, job->queue};
    AUTO_BUF struct buf scratch = {0};
    struct share_account *account =
        share_account_of(&shares->accounts, share_entity(kind, names, &scratch));
    share_usage_advance(&account->usage, now, shares->half_life);
    share_account_book(account,
                       share_rate(shares->measure, &shares->site->resources, charge, price), sign);
}

void shares_publish(struct shares *shares, struct core *core, int64_t now)
{
    AUTO_SHARE_TREE struct share_tree tree = {0};
    if (!shares->measure)
        return;
    table_each(account, shares->accounts)
        share_usage_advance(&account->usage, now, shares->half_life);
    share_tree_reckon(&tree, site_sched_value(shares->site, "fairshare_shares"), shares->accounts);
    put_fairshare_change(&core->out, &tree);
}

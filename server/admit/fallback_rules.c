#include "server/admit/fallback_rules.h"

#include "server/admit/job_input.h"
#include "server/model/recovery.h"

static bool check_fallback(const struct job *job, const struct draft *draft, struct error *err)
{
    if (check_fallback_causes(draft->on))
        return fail_with(err, E_BAD_VALUE, " on: '%.80s' should be %s", draft->on,
                         check_fallback_causes(draft->on));
    if (draft->after)
        return fail_with(err, E_BAD_VALUE, " on: a fallback cannot have after= too");
    return is_true(job_attribute(job, JOB_RERUNABLE)) ||
           fail_with(err, E_BAD_VALUE, " on: " NEEDS_RERUN);
}

bool drafts_check_fallbacks(const struct job *job, const draft_list *drafts,
                            const struct member *changed, bool all_changed, struct error *err)
{
    size_t leading = all_changed ? 0 : job_leading_members(job);
    if (changed && !member_is_fallback(changed))
        leading--;
    vec_each(draft, drafts) {
        if (draft->on && !check_fallback(job, draft, err))
            return false;
        leading += !draft->on;
    }
    return leading || fail_with(err, E_BAD_VALUE,
                                " on: the job would have only fallbacks, and nothing to start "
                                "with. Give it a member without on=");
}

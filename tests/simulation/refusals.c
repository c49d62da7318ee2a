#include "tests/simulation/refusals.h"

#include <inttypes.h>

#include "common/proto/plan_answer.h"
#include "tests/simulation/world.h"

enum {
    /* More than races come to. */
    MAX_IN_A_ROW = 30
};

struct sent_plan {
    int64_t job;
    bool honest;
};

static VEC(struct sent_plan) unanswered;
static VEC(int) in_a_row; /* by job id */

void refusals_note_plan(int64_t job, bool honest)
{
    vec_push(&unanswered, (struct sent_plan){job, honest});
    while ((int64_t)in_a_row.count <= job)
        vec_push(&in_a_row, 0);
}

void refusals_note_answers(wire_list answers)
{
    require(answers.size == unanswered.count, "%zu plans get %zu answers", unanswered.count,
            (size_t)answers.size);
    vec_each(plan, &unanswered) {
        enum plan_answer answer = as_int(&answers.ptr[plan - unanswered.items], 0);
        int *count = &in_a_row.items[plan->job];
        *count = answer == PLAN_ACCEPTED ? 0 : *count + plan->honest;
        require(*count < MAX_IN_A_ROW,
                "the scheduler plans job %" PRId64 " again and again, and the server answers %s",
                plan->job, plan_answer_name(answer));
    }
    refusals_forget_plans();
}

void refusals_forget_plans(void)
{
    unanswered.count = 0;
}

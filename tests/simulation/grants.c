#include "tests/simulation/grants.h"

#include "common/pbs/credit.h"
#include "common/proto/budgets.h"
#include "tests/simulation/head.h"
#include "tests/simulation/site.h"

static const char *const projects[] = {"red", "blue"};

static size_t reliefs;

static const char *next_project(void)
{
    return world.calm ? projects[reliefs++ % COUNT_OF(projects)] : any_project();
}

/* An ordinary job costs about 0.03. */
static void write_grant(UNUSED struct command *command, struct writer *out)
{
    int64_t now = head_clock_ms() / 1000;
    struct grant_request grant = {next_project(), .amount = 1000 * CREDIT_SCALE};
    if (!world.calm) {
        grant.amount = 1 + roll(CREDIT_SCALE / 4);
        grant.from = one_in(4) ? now + roll(10) : 0;
        grant.until = one_in(3) ? now + 10 + roll(30) : 0;
    }
    PUT_FIELDS(out, grant_request, grant);
}

static void write_revoke(UNUSED struct command *command, struct writer *out)
{
    PUT_FIELDS(out, revoke_request, {any_project(), 1 + roll(4)});
}

/* Root owns every job. A list of strangers stops them. */
static void write_users(UNUSED struct command *command, struct writer *out)
{
    static const char *const changes[] = {"+stranger", "-stranger", "-stranger", "+root", "-root"};
    PUT_FIELDS(out, budget_users_request, {.project = next_project()});
    put_list(out, KEY(budget_users_request, changes));
    put_str(out, NULL, world.calm ? "+@root" : any_of(changes));
    put_end(out);
}

const struct request qbudget_grant = {SCHEMA(grant_request), write_grant, NULL, false},
                     qbudget_revoke = {SCHEMA(revoke_request), write_revoke, NULL, false},
                     qbudget_users = {SCHEMA(budget_users_request), write_users, NULL, false};

const struct request *grants_relief(void)
{
    if (!site_has(FEATURE_BUDGETS) || reliefs >= 2 * COUNT_OF(projects))
        return NULL;
    return reliefs < COUNT_OF(projects) ? &qbudget_grant : &qbudget_users;
}

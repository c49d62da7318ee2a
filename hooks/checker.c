/* pbs_checker: vets users' expressions for the server, which runs no Python itself. */
#include <fcntl.h>
#include <unistd.h>

#include "common/base/internal_program.h"
#include "common/base/log.h"
#include "common/pbs/duration.h"
#include "common/proto/budgets.h"
#include "common/proto/checker.h"
#include "hooks/confine.h"
#include "hooks/formula.h"
#include "hooks/nfilter.h"
#include "hooks/price.h"

enum {
    MEMORY_LIMIT = 512 << 20
};

/* Takes the expression. */
static bool is_valid(struct expr *expr)
{
    bool valid = expr != NULL;
    expr_free(expr);
    return valid;
}

/* `text` may be NULL. */
static bool check_formula(const char *text, enum formula_kind kind, const resource_table *resources,
                          bool *in_bytes, struct error *err)
{
    struct expr *formula = text ? formula_compile(text, kind, resources, EXPR_TYPED, err) : NULL;
    *in_bytes = formula && expr_gives_bytes(formula);
    return !text || is_valid(formula);
}

static bool check(struct check_call call, const resource_table *resources, struct writer *out,
                  struct error *err)
{
    struct check_answer answer = {0};
    if (!call.job_sort_formula && !call.charge_formula)
        return is_valid(
            nfilter_compile(call.filter ? call.filter : "", resources, EXPR_TYPED, err));
    bool valid =
        check_formula(call.job_sort_formula, FORMULA_JOB_SORT, resources, &answer.in_bytes, err) &&
        check_formula(call.charge_formula, FORMULA_CHARGE, resources, &answer.price_in_bytes, err);
    PUT_FIELDS(out, check_answer, answer);
    return valid;
}

static bool put_prices(struct prices_call call, const resource_table *resources,
                       struct pricer *pricer, struct writer *out)
{
    put_list(out, KEY(prices_answer, prices));
    wire_each(item, as_list(call.requests)) {
        struct priced_request request = READ(priced_request, item);
        AUTO_PROPS props list = as_props(request.resources);
        put_map(out, NULL);
        pricer_quote(pricer, resources, request.formula, &list, out);
        put_end(out);
    }
    put_end(out);
    return true;
}

static bool put_walltime(const struct expr *formula, const resource_table *resources,
                         const wire_value *member, struct writer *out, struct error *err)
{
    AUTO_PROPS props list = as_props(member);
    double seconds = 0;
    if (!formula_evaluate(formula, resources, &list, NULL, &seconds, err))
        return fail_with(err, E_BAD_VALUE, " walltime_formula: %s for select=%.80s", err->text,
                         get_text(member, "select"));
    if (!(seconds > 0 && seconds < (double)DURATION_MAX))
        return fail_with(err, E_BAD_VALUE,
                         " walltime_formula: it gives %g seconds for select=%.80s", seconds,
                         get_text(member, "select"));
    int64_t whole = (int64_t)seconds;
    put_int(out, NULL, whole + ((double)whole < seconds));
    return true;
}

static bool put_walltimes(struct walltimes_call call, const resource_table *resources,
                          struct writer *out, struct error *err)
{
    struct expr *formula =
        formula_compile(call.formula, FORMULA_WALLTIME, resources, EXPR_TYPED, err);
    bool passed = formula != NULL;
    put_list(out, KEY(walltimes_answer, walltimes));
    wire_each(member, as_list(call.members))
        passed = passed && put_walltime(formula, resources, member, out, err);
    put_end(out);
    expr_free(formula);
    return passed;
}

static bool put_answer(const struct message *request, const resource_table *resources,
                       struct pricer *pricer, struct writer *out, struct error *err)
{
    const wire_value *body = request->body;
    if (IS_MESSAGE(request, check_call))
        return schema_check(SCHEMA(check_call), body, err) &&
               check(READ(check_call, body), resources, out, err);
    if (IS_MESSAGE(request, prices_call))
        return schema_check(SCHEMA(prices_call), body, err) &&
               put_prices(READ(prices_call, body), resources, pricer, out);
    return schema_check(SCHEMA(walltimes_call), body, err) &&
           put_walltimes(READ(walltimes_call, body), resources, out, err);
}

static void answer(const struct message *request, const resource_table *resources,
                   struct pricer *pricer, struct writer *out)
{
    struct error err;
    BEGIN_MESSAGE(out, answer_message, {READ(call, request->body)});
    if (!put_answer(request, resources, pricer, out, &err))
        put_error(out, &err);
    frame_end(out);
}

int main(int argc, char **argv)
{
    if (argc != 1 || fcntl(SERVER_SOCKET, F_GETFD) < 0)
        explain_internal_program(
            argv, "pbs_checker: pbs_server starts this program, to vet users' expressions");
    resource_table resources = resources_create();
    struct writer out = {0};
    struct pricer pricer = {0};
    struct error err;
    log_open("pbs_checker");
    expr_start();
    confine(MEMORY_LIMIT);
    PUT_MESSAGE(&out, ready_message, {});
    while (wire_send(SERVER_SOCKET, &out, &err)) {
        AUTO_MESSAGE struct message *message = wire_receive(SERVER_SOCKET, &err);
        if (!message)
            break;
        if (IS_MESSAGE(message, resources_message)) {
            pricer_clear(&pricer);
            resources_update(&resources, READ(resources_message, message->body).definitions);
        } else {
            answer(message, &resources, &pricer, &out);
        }
    }
    log_line("leaving, since the server has gone (%s)", err.text);
    _exit(0);
}

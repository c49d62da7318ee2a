/* pbs_checker: vets users' expressions for the server, which runs no Python itself. */
#include <fcntl.h>
#include <unistd.h>

#include "common/base/internal_program.h"
#include "common/base/log.h"
#include "common/pbs/duration.h"
#include "common/proto/checker.h"
#include "hooks/confine.h"
#include "hooks/formula.h"
#include "hooks/nfilter.h"

enum {
    MEMORY_LIMIT = 512 << 20
};

static bool check(struct check_call call, const resource_table *resources, struct error *err)
{
    struct expr *expr =
        call.job_sort_formula
            ? formula_compile(call.job_sort_formula, FORMULA_JOB_SORT, resources, EXPR_TYPED, err)
            : nfilter_compile(call.filter ? call.filter : "", resources, EXPR_TYPED, err);
    bool passed = expr != NULL;
    expr_free(expr);
    return passed;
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

static void answer(const struct message *request, const resource_table *resources,
                   struct writer *out)
{
    struct error err;
    const wire_value *body = request->body;
    BEGIN_MESSAGE(out, answer_message, {READ(call, body)});
    bool passed = IS_MESSAGE(request, check_call)
                      ? schema_check(SCHEMA(check_call), body, &err) &&
                            check(READ(check_call, body), resources, &err)
                      : schema_check(SCHEMA(walltimes_call), body, &err) &&
                            put_walltimes(READ(walltimes_call, body), resources, out, &err);
    if (!passed)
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
    struct error err;
    log_open("pbs_checker");
    expr_start();
    confine(MEMORY_LIMIT);
    PUT_MESSAGE(&out, ready_message, {});
    while (wire_send(SERVER_SOCKET, &out, &err)) {
        AUTO_MESSAGE struct message *message = wire_receive(SERVER_SOCKET, &err);
        if (!message)
            break;
        if (IS_MESSAGE(message, resources_message))
            resources_update(&resources, READ(resources_message, message->body).definitions);
        else
            answer(message, &resources, &out);
    }
    log_line("leaving, since the server has gone (%s)", err.text);
    _exit(0);
}

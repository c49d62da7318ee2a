/* qbudget shows projects' budgets, and changes their grants and users. */
#include <inttypes.h>

#include "cmds/cli/cli.h"
#include "cmds/policy/budget_listing.h"
#include "common/client/date_time.h"
#include "common/pbs/credit.h"

static const char help[] =
    "usage: qbudget [-F json] [PROJECT]\n"
    "       qbudget grant PROJECT AMOUNT [--from DATE] [--until DATE]\n"
    "       qbudget revoke PROJECT GRANT\n"
    "       qbudget users PROJECT +NAME|-NAME|+@GROUP|-@GROUP...\n"
    "       qbudget --version\n"
    "\n"
    "Shows what each of your projects was granted, has spent, has reserved for running jobs, and\n"
    "has left. With a PROJECT it also shows its grants and users. The rest is for managers.\n"
    "  -F json        print JSON\n"
    "  grant          add AMOUNT, in the unit of charge_formula: cpu hours, unless that is set\n"
    "  --from DATE    its first day, such as 2027-01-01. Also 2027-01 or '2027-01-01 08:00'\n"
    "  --until DATE   its last day, written the same way\n"
    "  revoke         take back what is left of the grant with that number\n"
    "  users          add or remove users and groups. A project that lists none is open to all\n";

#define refuse(...) (report(__VA_ARGS__), EXIT_BAD_INPUT)

static int carry_out(struct client *client)
{
    struct error err;
    if (cli_carry_out(client, &err))
        return 0;
    report("%s", err.text);
    return error_exit_status(err.code);
}

/* The value of `--NAME VALUE` or `--NAME=VALUE` at `*at`, which moves to its last word; or NULL. */
static const char *option_value(char ***at, const char *name)
{
    const char *word = **at;
    if (text_equal(word, name) && (*at)[1])
        return *++*at;
    return text_starts_with(word, name) && word[strlen(name)] == '=' ? word + strlen(name) + 1
                                                                     : NULL;
}

static int grant(char **words)
{
    const char *operands[2], *from = NULL, *until = NULL, *value = NULL;
    size_t count = 0;
    for (; *words; words++) {
        if ((value = option_value(&words, "--from")))
            from = value;
        else if ((value = option_value(&words, "--until")))
            until = value;
        else if (count < COUNT_OF(operands) && !text_starts_with(*words, "--"))
            operands[count++] = *words;
        else
            return report_misuse("unexpected argument %.80s", *words);
    }
    if (count < COUNT_OF(operands))
        return report_usage(help);
    struct grant_request asked = {.project = operands[0]};
    int64_t other_end = 0;
    if (!credit_parse(operands[1], &asked.amount))
        return refuse("'%s' is not an amount from 0.000001 to %s, such as 5000 or 12.5",
                      operands[1], credit_format(MOST_CREDIT).text);
    bool bad_from = from && !period_parse(from, &asked.from, &other_end);
    if (bad_from || (until && !period_parse(until, &other_end, &asked.until)))
        return refuse("'%s' is not a date such as 2027-12-31, 2027-12 or '2027-12-31 10:05'",
                      bad_from ? from : until);
    AUTO_CLIENT struct client client = cli_open();
    BEGIN_CHANGE(&client, grant_request, asked);
    return carry_out(&client);
}

static int revoke_grant(char **words)
{
    int64_t number = 0;
    if (!words[0] || !words[1] || words[2])
        return report_usage(help);
    if (!text_to_int(words[1], &number))
        return refuse("'%s' is not the number of a grant; qbudget PROJECT lists them", words[1]);
    AUTO_CLIENT struct client client = cli_open();
    BEGIN_CHANGE(&client, revoke_request, {words[0], number});
    return carry_out(&client);
}

static int change_users(char **words)
{
    if (!words[0] || !words[1])
        return report_usage(help);
    AUTO_CLIENT struct client client = cli_open();
    struct writer *out = BEGIN_CHANGE(&client, budget_users_request, {.project = words[0]});
    put_list(out, KEY(budget_users_request, changes));
    while (*++words)
        put_str(out, NULL, *words);
    put_end(out);
    return carry_out(&client);
}

static int list(struct output *output, const char *project)
{
    AUTO_CLIENT struct client client = cli_open();
    VEC(struct message *) pages = {0};
    budget_list budgets = {0};
    struct error err;
    const char *next = NULL;
    do {
        BEGIN_QUERY(&client, budgets_request, {project, next});
        struct message *page = cli_call(&client, SCHEMA(budgets_reply), &err);
        if (!page) {
            output_failure(output, error_exit_status(err.code), "qbudget: %s", err.text);
            break;
        }
        vec_push(&pages, page);
        wire_each(item, as_list(READ(budgets_reply, page->body).projects))
            vec_push(&budgets, READ(listed_budget, item));
        next = READ(budgets_reply, page->body).next;
    } while (next);
    if (!output->status)
        budgets_print(&output->out, &budgets, output->format, project != NULL);
    vec_each(page, &pages)
        message_free(*page);
    vec_free(&pages);
    vec_free(&budgets);
    output_flush(output);
    buf_free(&output->out);
    return output->status;
}

static int show(char **words)
{
    struct output output = {0};
    const char *project = NULL;
    for (bool options = true; *words; words++) {
        if (options && text_starts_with(*words, "-F")) {
            const char *format = (*words)[2] ? *words + 2 : *++words;
            if (!format || !format_parse(format, &output.format) || output.format != FORMAT_JSON)
                return report_misuse("illegal -F value: use json");
        } else if (options && text_equal(*words, "--")) {
            options = false;
        } else if (project || (options && **words == '-')) {
            return report_misuse("unexpected argument %.80s", *words);
        } else {
            project = *words;
        }
    }
    return list(&output, project);
}

int main(int argc, char **argv)
{
    answer_standard_options(argc, argv, help);
    if (text_equal(argv[1], "grant"))
        return grant(argv + 2);
    if (text_equal(argv[1], "revoke"))
        return revoke_grant(argv + 2);
    if (text_equal(argv[1], "users"))
        return change_users(argv + 2);
    return show(argv + 1);
}

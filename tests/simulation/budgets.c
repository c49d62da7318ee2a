#include "tests/simulation/budgets.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "server/limits/budgets.h"
#include "server/model/bill.h"
#include "server/model/shape.h"
#include "tests/simulation/site.h"

static struct book {
    const char *project;
    int64_t charged, stored; /* by the accounting log, and by the project's record */
} books[] = {{.project = "red"}, {.project = "blue"}};

static struct book *book_of(const char *project)
{
    return &books[!text_equal(project, books[0].project)];
}

void budgets_enter_charge(const char *project, const char *charge, const char *ncpus,
                          const char *used)
{
    int64_t amount = 0;
    int64_t full =
        value_amount(TYPE_LONG, ncpus) * value_amount(TYPE_DURATION, used) * CREDIT_SCALE / 3600;
    require(site_has(FEATURE_BUDGETS) ? credit_parse(charge, &amount) && amount <= full : !*charge,
            "a run of %s cpus for %s has the charge '%s'", ncpus, used, charge);
    require(!site_has(FEATURE_BUDGETS) || amount || !full, "a run of %s is not charged", used);
    book_of(project)->charged += amount;
}

void budgets_check_batch(const struct batch *batch)
{
    vec_each(row, &batch->tables[TABLE_OBJECT]) {
        struct error err;
        if (!text_starts_with(row->blobs[0].data, BUDGET_KEY))
            continue;
        AUTO_MESSAGE struct message *record =
            message_decode(row->blobs[1].data, row->blobs[1].size, &err);
        book_of(row->blobs[0].data + strlen(BUDGET_KEY))->stored =
            get_int(record->body, "spent", 0);
    }
    for (const struct book *book = books; book < books + COUNT_OF(books); book++)
        require(book->stored == book->charged,
                "project %s has spent %" PRId64 ", and was charged %" PRId64, book->project,
                book->stored, book->charged);
}

/* A run whose walltime was cut may hold more than that costs. */
static int64_t reserved_by_runs(const struct server *server, const char *project)
{
    int64_t sum = 0;
    for (const struct run *run = server->active_runs; run; run = run->next) {
        const props *resources = &run->shape->resources;
        int64_t cost = value_amount(TYPE_LONG, props_get(resources, "ncpus")) * CREDIT_SCALE *
                       value_amount(TYPE_DURATION, props_get(resources, "walltime")) / 3600;
        require(run->bill && run->bill->project && run->bill->reserved >= cost,
                "a run of job %" PRId64 " has not reserved its cost", run->job->id);
        sum += text_equal(run->bill->project, project) ? run->bill->reserved : 0;
    }
    return sum;
}

void budgets_check(struct server *server)
{
    table_each(project, server->budgets->projects) {
        int64_t spent = 0, reserved = 0;
        vec_each(grant, &project->ledger.grants) {
            require(grant->reserved >= 0 && grant->spent + grant->reserved <= grant->amount,
                    "grant %" PRId64 " of project %s is overspent", grant->number, project->name);
            spent += grant->spent;
            reserved += grant->reserved;
        }
        require(spent <= project->ledger.spent &&
                    reserved == reserved_by_runs(server, project->name),
                "the books of project %s do not add up", project->name);
    }
}

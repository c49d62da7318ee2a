#include "cmds/acct/swf.h"

#include <inttypes.h>

#include "common/table.h"

enum {
    STATUS_FAILED = 0,
    STATUS_COMPLETED = 1,
};

struct alias {
    int64_t number;
    UT_hash_handle hh;
    char name[];
};

static int64_t number_of(struct swf *swf, const struct charge *charge, enum label label)
{
    const char *name = charge->labels[label];
    struct alias *alias = NULL;
    HASH_FIND_STR(swf->aliases[label], name, alias);
    if (!alias) {
        alias = xcalloc(1, sizeof *alias + strlen(name) + 1);
        memcpy(alias->name, name, strlen(name) + 1);
        alias->number = HASH_COUNT(swf->aliases[label]) + 1;
        HASH_ADD_STR(swf->aliases[label], name, alias);
    }
    return alias->number;
}

static int64_t per_cpu(const struct charge *charge, int64_t amount, int64_t unit)
{
    return amount == UNKNOWN || !charge->ncpus ? UNKNOWN : amount / unit / charge->ncpus;
}

void swf_begin(struct buf *out)
{
    buf_add_text(out, "; Version: 2.2\n"
                      "; UnixStartTime: 0\n"
                      "; Note: a line for each run, in the order in which they ended\n");
}

void swf_add(struct swf *swf, struct buf *out, const struct charge *charge)
{
    const int64_t fields[] = {
        ++swf->lines,
        charge->start - (charge->wait == UNKNOWN ? 0 : charge->wait),
        charge->wait,
        charge->elapsed,
        charge->ncpus,
        per_cpu(charge, charge->cput, 1),
        per_cpu(charge, charge->used_memory, 1024),
        charge->ncpus,
        charge->asked_walltime,
        per_cpu(charge, charge->asked_memory, 1024),
        charge->ends_job && charge->exit_status == 0 ? STATUS_COMPLETED : STATUS_FAILED,
        number_of(swf, charge, LABEL_USER),
        number_of(swf, charge, LABEL_GROUP),
        UNKNOWN, /* the program */
        number_of(swf, charge, LABEL_QUEUE),
        UNKNOWN, /* the partition */
        UNKNOWN, /* the job that it follows */
        UNKNOWN, /* how long after that job */
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buf_printf(out, "%" PRId64 "%c", fields[i], i + 1 < COUNT_OF(fields) ? ' ' : '\n');
}

void swf_free(struct swf *swf)
{
    for (size_t label = 0; label < LABEL_COUNT; label++)
        table_clear(swf->aliases[label], free);
}

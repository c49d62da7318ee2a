#include "cmds/acct/swf.h"

#include "common/base/decimal.h"

enum {
    STATUS_FAILED = 0,
    STATUS_COMPLETED = 1,
};

static int64_t alias_of(struct swf *swf, const struct charge *charge, enum label label)
{
    return (int64_t)numbering_of(&swf->aliases[label], charge->labels[label]) + 1;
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
        alias_of(swf, charge, LABEL_USER),
        alias_of(swf, charge, LABEL_GROUP),
        UNKNOWN, /* the program */
        alias_of(swf, charge, LABEL_QUEUE),
        UNKNOWN, /* the partition */
        UNKNOWN, /* the job that it follows */
        UNKNOWN, /* how long after that job */
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        decimal_add(out, fields[i]);
        buf_add_char(out, i + 1 < COUNT_OF(fields) ? ' ' : '\n');
    }
}

void swf_free(struct swf *swf)
{
    for (size_t label = 0; label < LABEL_COUNT; label++)
        numbering_free(&swf->aliases[label]);
}

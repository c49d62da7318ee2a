#include "server/listeners.h"

#include "server/admit/parse_cache.h"
#include "server/agents/orders.h"
#include "server/api/larger_copies.h"
#include "server/hooks/hooks.h"
#include "server/jobs/accrual.h"
#include "server/jobs/delete.h"
#include "server/jobs/depend_news.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/limits/budgets.h"
#include "server/limits/fairshare.h"
#include "server/limits/limits.h"
#include "server/limits/readings.h"
#include "server/model/job_index.h"
#include "server/report/accounting.h"
#include "server/report/audit.h"
#include "server/report/comment.h"
#include "server/report/feed.h"
#include "server/report/mail.h"
#include "server/report/metrics.h"
#include "server/report/recent_exits.h"
#include "server/request/pending_call.h"
#include "server/sched/mirror.h"
#include "server/sched/resumption.h"
#include "server/store/journal.h"

typedef void (*listener)(struct server *server, const struct event *event);

/* The order shows in the accounting log, in mail and in what peers are sent. Those that may change
 * jobs in turn come last, so that a cause is recorded before its consequences. */
static const listener listeners[] = {
    job_index_on_event,   journal_on_event,       feed_on_event,         calls_on_event,
    parse_cache_on_event, mirror_on_event,        accruals_on_event,     limits_on_event,
    readings_on_event,    budgets_on_event,       reservations_on_event, fairshare_on_event,
    metrics_on_event,     comment_on_event,       accounting_on_event,   audit_on_event,
    mail_on_event,        recent_exits_on_event,  requests_on_event,     preemptors_on_event,
    resumption_on_event,  larger_copies_on_event, orders_on_event,       hooks_on_event,
    depend_on_event,      delete_on_event,
};

void listeners_dispatch(struct server *server, const struct event *event)
{
    for (size_t i = 0; i < COUNT_OF(listeners); i++)
        listeners[i](server, event);
}

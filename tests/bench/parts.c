/* What simulated agents have of runs. A run has a part on each of its nodes. It is due at a
 * random share of its walltime, on a clock that jumps ahead with each end. */
#include <utlist.h>

#include "common/base/heap.h"
#include "tests/bench/load.h"

enum {
    DEFAULT_WALLTIME = 3600,
    KILLED_STATUS = 256 + SIGTERM,
};

struct part {
    struct agent *agent;
    struct run_key key;
    bool sister, ended, killed;
    int64_t cpus, mem; /* of the whole run; 0 for a sister */
    ev_tstamp began;
    double due;
    size_t seat;           /* in load->running */
    size_t reporting_tick; /* in load->reporters */
    struct part *prev, *next, *prev_reporter, *next_reporter;
};

static bool is_due_before(const void *a, const void *b)
{
    return (*(struct part *const *)a)->due < (*(struct part *const *)b)->due;
}

static void note_seat(void *item, size_t index)
{
    (*(struct part **)item)->seat = index;
}

static const struct heap_order by_due = {is_due_before, note_seat};

static struct usage usage_of(const struct part *part)
{
    int64_t seconds = (int64_t)(ev_now(part->agent->load->loop) - part->began);
    int64_t mem = part->mem / 2 + seconds * 4096;
    return (struct usage){seconds * part->cpus, seconds, mem, mem, 100 * part->cpus};
}

static void report_state(const struct part *part)
{
    const struct agent *agent = part->agent;
    struct top_process top = {.session = part->key.job};
    if (agent->welcome && part->ended)
        CHANNEL_SAY(agent->channel, ended_report,
                    {part->key, part->killed ? KILLED_STATUS : 0,
                     .ended = (int64_t)ev_now(agent->load->loop), .top = top,
                     .usage = usage_of(part), .delivered = true});
    else if (agent->welcome)
        CHANNEL_SAY(agent->channel, started_report, {part->key, .top = top});
}

static void begin_run(struct load *load, struct part *part, const struct start_order *order)
{
    struct maybe_int walltime = order->alterable.walltime;
    wire_each(item, as_list(order->chunks)) {
        struct run_chunk chunk = READ(run_chunk, item);
        part->cpus += chunk.ncpus.value;
        part->mem += chunk.mem;
    }
    part->due = load->clock + (0.1 + 0.9 * drand48()) *
                                  (double)(walltime.given ? walltime.value : DEFAULT_WALLTIME);
    heap_push(&load->running, &by_due, part);
    load->busy_cpus += part->cpus;
    load->busy_mem += part->mem;
    load->started++;
}

static void start(struct agent *agent, struct start_order order)
{
    struct load *load = agent->load;
    struct part *part = NEW(struct part);
    *part = (struct part){agent, order.key, order.sister, .began = ev_now(load->loop),
                          .reporting_tick = (size_t)lrand48() % TICKS_PER_REPORT};
    DL_APPEND(agent->parts, part);
    DL_APPEND2(load->reporters[part->reporting_tick], part, prev_reporter, next_reporter);
    if (!part->sister)
        begin_run(load, part, &order);
    report_state(part);
}

static void end(struct part *part)
{
    struct load *load = part->agent->load;
    part->ended = true;
    DL_DELETE2(load->reporters[part->reporting_tick], part, prev_reporter, next_reporter);
    if (!part->sister) {
        size_t seat = part->seat;
        heap_remove(&load->running, &by_due, seat);
    }
    load->busy_cpus -= part->cpus;
    load->busy_mem -= part->mem;
    load->ended += !part->sister;
    load->unconfirmed_ends++;
    report_state(part);
}

static struct part *find(const struct agent *agent, struct run_key key)
{
    struct part *part = agent->parts;
    while (part && memcmp(&part->key, &key, sizeof key) != 0)
        part = part->next;
    return part;
}

/* A sister's part lasts until the server kills it. */
void parts_obey(struct agent *agent, const struct message *order)
{
    struct part *part = find(agent, READ(run_key, order->body));
    if (!part && IS_MESSAGE(order, start_order)) {
        start(agent, READ(start_order, order->body));
    } else if (part && !part->ended && IS_MESSAGE(order, kill_order)) {
        part->killed = !part->sister;
        end(part);
    } else if (part && part->ended && IS_MESSAGE(order, forget_order)) {
        agent->load->unconfirmed_ends--;
        DL_DELETE(agent->parts, part);
        free(part);
    }
}

void parts_put_keys(const struct agent *agent, struct writer *out)
{
    for (const struct part *part = agent->parts; part; part = part->next)
        PUT_PART(out, NULL, run_key, part->key);
}

void parts_report_again(const struct agent *agent)
{
    for (const struct part *part = agent->parts; part; part = part->next)
        report_state(part);
}

void parts_report_usage(struct load *load, int64_t tick)
{
    for (struct part *part = load->reporters[tick % TICKS_PER_REPORT]; part;
         part = part->next_reporter) {
        if (!part->agent->welcome)
            continue;
        writer_clear(&load->out);
        PUT_MESSAGE(&load->out, usage_report, {part->key, .usage = usage_of(part)});
        channel_send_unhurried(part->agent->channel, writer_bytes(&load->out));
        load->reports++;
    }
}

void parts_end_next(struct load *load)
{
    load->clock = load->running.items[0]->due;
    end(load->running.items[0]);
}

#include "cmds/status/summaries.h"

enum {
    NAME_WIDTH = 16,
    COUNT_WIDTH = 5,
};

/* `state` ends in a colon. */
static int64_t count_in(const wire_value *attributes, const char *state)
{
    const char *found = strstr(get_text(attributes, "state_count"), state);
    return found ? strtoll(found + strlen(state), NULL, 10) : 0;
}

static bool is_true(const wire_value *attributes, const char *name)
{
    return text_equal(get_str(attributes, name), "True");
}

static void add_totals(struct buf *out, const char *name, const wire_value *attributes)
{
    cell_whole(out, name, NAME_WIDTH);
    cell_number(out, get_int(attributes, "max_running", 0), COUNT_WIDTH);
    cell_number(out, get_int(attributes, "total_jobs", 0), COUNT_WIDTH);
}

static void add_counts(struct buf *out, const wire_value *attributes)
{
    static const char *const states[] = {
        "Queued:", "Running:", "Held:", "Waiting:", "Transit:", "Exiting:"};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        cell_number(out, count_in(attributes, states[i]), COUNT_WIDTH);
}

static void counts_header(struct buf *out, const char *server UNUSED)
{
    buf_add_text(out,
                 "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type\n"
                 "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----\n");
}

static void counts_row(struct buf *out, struct summary *summary UNUSED, const char *name,
                       const wire_value *attributes)
{
    add_totals(out, name, attributes);
    cell_right(out, is_true(attributes, "enabled") ? "yes" : "no", strlen("Ena"));
    cell_right(out, is_true(attributes, "started") ? "yes" : "no", strlen("Str"));
    add_counts(out, attributes);
    cell_left(out, get_text(attributes, "queue_type"), strlen("Type"));
    end_row(out);
}

static void limits_header(struct buf *out, const char *server)
{
    buf_printf(out,
               "\nserver: %s\n\n"
               "Queue            Memory CPU Time Walltime Node   Run   Que   Lm  State\n"
               "---------------- ------ -------- -------- ---- ----- ----- ----  -----\n",
               server);
}

static void limits_row(struct buf *out, struct summary *summary, const char *name,
                       const wire_value *attributes)
{
    const wire_value *limits = get(attributes, "resources_max");
    int64_t running = count_in(attributes, "Running:");
    int64_t waiting = count_in(attributes, "Queued:") + count_in(attributes, "Held:") +
                      count_in(attributes, "Waiting:");
    cell_whole(out, name, NAME_WIDTH);
    cell_size(out, get(limits, "mem"), "--  ", summary->sizes);
    cell_value(out, get(limits, "cput"), "--   ", strlen("CPU Time"));
    cell_value(out, get(limits, "walltime"), "--   ", strlen("Walltime"));
    cell_value(out, get(limits, "nodect"), "-- ", strlen("Node"));
    cell_number(out, running, COUNT_WIDTH);
    cell_number(out, waiting, COUNT_WIDTH);
    cell_value(out, get(attributes, "max_running"), "--", strlen("  Lm"));
    buf_printf(out, "  %c %c\n", is_true(attributes, "enabled") ? 'E' : 'D',
               is_true(attributes, "started") ? 'R' : 'S');
    summary->running += running;
    summary->waiting += waiting;
}

static void limits_footer(struct buf *out, const struct summary *summary)
{
    static const char margin[] = "                                               ";
    buf_printf(out, "%s----- -----\n%s", margin, margin);
    cell_number(out, summary->running, COUNT_WIDTH);
    cell_number(out, summary->waiting, COUNT_WIDTH);
    end_row(out);
}

static void server_header(struct buf *out, const char *server UNUSED)
{
    buf_add_text(out,
                 "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status\n"
                 "---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------\n");
}

static void server_row(struct buf *out, struct summary *summary UNUSED, const char *name,
                       const wire_value *attributes)
{
    add_totals(out, name, attributes);
    add_counts(out, attributes);
    cell_left(out, get_text(attributes, "server_state"), strlen("Scheduling"));
    end_row(out);
}

const struct summary_table queue_counts_table = {counts_header, counts_row, NULL};
const struct summary_table queue_limits_table = {limits_header, limits_row, limits_footer};
const struct summary_table server_table = {server_header, server_row, NULL};

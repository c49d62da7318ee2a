#include "tests/simulation/world.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/log.h"

#define START_MS INT64_C(1800000000000)

struct world world;

static unsigned short dice[3];

/* A line of the log opens with the real time, which would set two replays apart. */
void trace_log(const char *line, UNUSED size_t size)
{
    const char *text = strstr(line, ": ");
    text = text ? text + strlen(": ") : line;
    trace("log: %.*s", (int)strcspn(text, "\n"), text);
}

void world_begin(uint64_t seed, bool tracing)
{
    uint64_t spread = seed * UINT64_C(0x9e3779b97f4a7c15) >> 16;
    for (size_t i = 0; i < COUNT_OF(dice); i++)
        dice[i] = (unsigned short)(spread >> 16 * i);
    world = (struct world){.now_ms = START_MS, .tracing = tracing};
    log_divert(trace_log);
}

int64_t roll(int64_t bound)
{
    return (int64_t)(erand48(dice) * (double)bound);
}

bool one_in(int64_t count)
{
    return roll(count) == 0;
}

bool mishap(int64_t rarity)
{
    return !world.calm && one_in(rarity);
}

int64_t clock_error_ms(void)
{
    int64_t reach_ms = one_in(2) ? 30 * 1000 : 2 * 3600 * 1000;
    return roll(2 * reach_ms) - reach_ms;
}

const char *node_name(int node)
{
    static const char *const names[NODE_COUNT] = {"a", "b", "c"};
    return names[node];
}

int node_number(const char *name)
{
    return *name - *node_name(0);
}

const char *any_project(void)
{
    return one_in(2) ? "red" : "blue";
}

static void print_line(const char *mark, const char *format, va_list args)
{
    printf("%6" PRId64 " %9.3f  %s", world.step, (double)(world.now_ms - START_MS) / 1000, mark);
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
}

void trace(const char *format, ...)
{
    if (!world.tracing)
        return;
    va_list args;
    va_start(args, format);
    print_line("", format, args);
    va_end(args);
}

void broken(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line("BROKEN: ", format, args);
    va_end(args);
    _exit(1);
}

/* Only the fields that tell the story. */
static void describe(struct buf *out, const wire_value *value)
{
    static const char telling[] =
        "attempt boot_id cause count depend epoch exit_status failures force id ids index job "
        "join jobs lost member members nodes revision run runs sister text attributes resources "
        "select Job_Name job_state Hold_Types Priority Rerunable run_criteria usable name "
        "array_indices_submitted queue place project signal suspended shape value start end event "
        "victims method suspension stopping resuming preempting answers left seconds";
    if (as_str(value))
        buf_printf(out, "%s ", as_str(value));
    else if (value->type == MSGPACK_OBJECT_BOOLEAN)
        buf_add_text(out, as_bool(value) ? "yes " : "no ");
    else if (value->type != MSGPACK_OBJECT_MAP && value->type != MSGPACK_OBJECT_ARRAY)
        buf_printf(out, "%" PRId64 " ", as_int(value, 0));
    else if (value->type == MSGPACK_OBJECT_ARRAY)
        buf_add_text(out, "[ ");
    wire_each(item, as_list(value))
        describe(out, item);
    if (value->type == MSGPACK_OBJECT_ARRAY)
        buf_add_text(out, "] ");
    wire_each(pair, as_map(value)) {
        if (!text_has_word(telling, wire_key(pair)))
            continue;
        if (pair->val.type != MSGPACK_OBJECT_MAP)
            buf_printf(out, "%s=", wire_key(pair));
        describe(out, &pair->val);
    }
}

void trace_message(const char *from, const char *to, const struct message *message)
{
    if (!world.tracing)
        return;
    AUTO_BUF struct buf fields = {0};
    describe(&fields, message->body);
    trace("%s -> %s: %s %s", from, to, message->op, buf_text(&fields));
}

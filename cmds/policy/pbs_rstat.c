/* pbs_rstat shows reservations. */
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "cmds/cli/cli.h"
#include "cmds/status/full.h"
#include "common/base/time_text.h"
#include "common/render/printable.h"

static const char help[] =
    "usage: pbs_rstat [-B | -f | -S] [resv_identifier...]\n"
    "       pbs_rstat --version\n"
    "\n"
    "Shows reservations and maintenance windows.\n"
    "  -S   a table, which is the default. The states are UN (not yet confirmed), CO (confirmed),\n"
    "       RN (running) and BD (being deleted)\n"
    "  -B   only the ids\n"
    "  -f   every attribute. -F is the same\n";

enum {
    OWNER_WIDTH = 8
};

struct listing {
    struct client client;
    struct output output;
    int style;
    bool has_header;
};

static const char *state_code(const char *state)
{
    return text_equal(state, "RESV_UNCONFIRMED") ? "UN"
           : text_equal(state, "RESV_CONFIRMED") ? "CO"
           : text_equal(state, "RESV_RUNNING")   ? "RN"
                                                 : "BD";
}

static struct time_text short_time(const wire_value *value)
{
    int64_t seconds = 0;
    as_time(value, &seconds);
    bool today = text_equal(time_format("%F", seconds).text, time_format("%F", time(NULL)).text);
    return time_format(today ? "Today %H:%M" : "%a %b %d %Y %H:%M", seconds);
}

/* The columns are PBS's, but ids and times are never cut. */
static void print_row(struct listing *listing, const char *id, const wire_value *attributes)
{
    struct buf *out = &listing->output.out;
    struct time_text start = short_time(get(attributes, "reserve_start"));
    struct time_text end = short_time(get(attributes, "reserve_end"));
    AUTO_FREE char *owner = printable(get_text(attributes, "Reserve_Owner"));
    owner[text_prefix_size(owner, OWNER_WIDTH)] = '\0';
    const char *queue = get_str(attributes, "queue");
    if (!listing->has_header)
        buf_add_text(
            out,
            "Resv ID    Queue    User     State             Start / Duration / End              \n"
            "---------------------------------------------------------------------\n");
    listing->has_header = true;
    buf_printf(out, "%-10s %-8s %s%*s %-5s %17s / %" PRId64 " / %-17s\n", id, queue ? queue : "--",
               owner, OWNER_WIDTH - (int)text_width(owner), "",
               state_code(get_text(attributes, "reserve_state")), start.text,
               get_int(attributes, "reserve_duration", 0), end.text);
}

static void print_field(struct output *output, struct field field)
{
    buf_printf(&output->out, "%s = ", field.name);
    printable_add(&output->out, field.value);
    buf_add_char(&output->out, '\n');
}

static void list(struct listing *listing, const char *id)
{
    struct output *output = &listing->output;
    struct error err;
    BEGIN_QUERY(&listing->client, reservations_request, {id});
    AUTO_MESSAGE struct message *reply =
        cli_call(&listing->client, SCHEMA(reservations_reply), &err);
    struct reservations_reply found = READ(reservations_reply, reply ? reply->body : NULL);
    if (!reply)
        output_failure(output, error_exit_status(err.code), "pbs_rstat: %s", err.text);
    else if (found.denial)
        output_failure(output, error_exit_status(E_UNKNOWN_RESERVATION),
                       "pbs_rstat: %s: it was denied: %s", error_phrase(E_UNKNOWN_RESERVATION),
                       found.denial);
    wire_each(item, as_list(found.reservations)) {
        struct listed_reservation reservation = READ(listed_reservation, item);
        if (listing->style == 'S')
            print_row(listing, reservation.id, reservation.attributes);
        else
            buf_printf(&output->out, "Resv ID: %s\n", reservation.id);
        if (listing->style == 'f' || listing->style == 'F') {
            each_field(reservation.attributes, TIME_LOCAL_PADDED, print_field, output)
                ;
            buf_add_char(&output->out, '\n');
        }
    }
}

int main(int argc, char **argv)
{
    struct listing listing = {.style = 'S'};
    answer_standard_options(argc, argv, help);
    for (int letter; (letter = getopt(argc, argv, "BfFS")) != -1; listing.style = letter)
        if (letter == '?')
            return point_to_help();
    listing.client = cli_open();
    if (optind == argc)
        list(&listing, NULL);
    for (int i = optind; i < argc; i++)
        list(&listing, argv[i]);
    client_close(&listing.client);
    return output_end(&listing.output);
}

/* pbs_rsub makes an advance reservation or a maintenance window. */
#include <getopt.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmds/cli/cli.h"
#include "common/client/date_time.h"
#include "common/client/option_lists.h"
#include "common/client/repeats.h"
#include "common/pbs/duration.h"

static const char help[] =
    "usage: pbs_rsub [-R start] [-E end] [-D duration] [-l resource_list] [-N name]\n"
    "\t[-U user_list] [-G group_list] [-H host_list] [-I seconds]\n"
    "       pbs_rsub [-R start] [-E end] [-D duration] [-N name] --hosts host...\n"
    "       pbs_rsub --version\n"
    "\n"
    "Reserves resources for a time, and prints the id and UNCONFIRMED; -I or pbs_rstat ID gives\n"
    "the answer. Submit jobs to it with qsub -q and the first part of the id, such as R27.\n"
    "  -R, -E TIME     the start and the end, as [[[[CC]YY]MM]DD]hhmm[.SS]\n"
    "  -D DURATION     its length. Give any two of -R, -E and -D\n"
    "  -l LIST         what to reserve: select, place and nfilter, as for qsub\n"
    "  -U, -G, -H LIST the users, groups and hosts that may submit to it. Default: you alone\n"
    "  -I SECONDS      wait this long for CONFIRMED or DENIED. If negative, then withdraw it\n"
    "  --hosts HOST... keep every job off these nodes, for maintenance. For operators\n";

enum {
    OPTION_HOSTS = 256,
    POLL_MS = 20,
    /* The minute that is under way is today's, although it has begun. */
    GRACE_SECONDS = 59,
};

#define refuse(err, ...) fail_plain(err, E_BAD_VALUE, __VA_ARGS__)

struct order {
    struct reserve_request asked; /* it owns the three lists */
    int64_t patience;
    settings resources;
    strings filters;
    bool maintenance;
};

static bool read_time(const char *text, int64_t *seconds, struct error *err)
{
    time_t when = 0;
    if (!date_time_parse(text, time(NULL) - GRACE_SECONDS, &when))
        return refuse(err, "'%.80s' is not a time of the form [[[[CC]YY]MM]DD]hhmm[.SS]", text);
    *seconds = when;
    return true;
}

static bool read_duration(const char *text, int64_t *seconds, struct error *err)
{
    return (text && duration_parse(text, seconds) && *seconds > 0) ||
           refuse(err, "'%.80s' is not a duration such as 1:30:00", text ? text : "");
}

static bool read_resources(struct order *order, const char *text, struct error *err)
{
    AUTO_SETTINGS settings given = {0};
    if (!resource_list_parse(text, &given, err))
        return false;
    vec_each(resource, &given)
        resources_repeat(&order->resources, resource);
    if (!settings_find(&order->resources, "walltime"))
        return true;
    AUTO_FREE char *walltime = settings_take(&order->resources, "walltime");
    return read_duration(walltime, &order->asked.duration, err);
}

static void add_to_list(const char **list, const char *text)
{
    AUTO_FREE char *earlier = (char *)*list;
    *list = *text ? list_repeat(earlier, text) : NULL;
}

static bool read_option(struct order *order, int letter, struct error *err)
{
    switch (letter) {
    case 'R':
    case 'E':
        return read_time(optarg, letter == 'R' ? &order->asked.start : &order->asked.end, err);
    case 'D':
        return read_duration(optarg, &order->asked.duration, err);
    case 'l':
        return read_resources(order, optarg, err);
    case 'I':
        return (text_to_int(optarg, &order->patience) && order->patience > -DURATION_MAX &&
                order->patience < DURATION_MAX) ||
               refuse(err, "'%.80s' is not a number of seconds", optarg);
    case 'N':
        order->asked.name = optarg;
        return true;
    case 'U':
        add_to_list(&order->asked.users, optarg);
        return true;
    case 'G':
        add_to_list(&order->asked.groups, optarg);
        return true;
    case 'H':
        add_to_list(&order->asked.submit_hosts, optarg);
        return true;
    default: /* -r */
        return refuse(err, "Quiver has no standing reservations; make one for each time");
    }
}

static bool read_options(struct order *order, int argc, char **argv)
{
    static const struct option long_options[] = {{"hosts", no_argument, NULL, OPTION_HOSTS}, {0}};
    struct error err;
    for (int letter;
         (letter = getopt_long(argc, argv, "D:E:G:H:I:l:N:r:R:U:", long_options, NULL)) != -1;) {
        order->maintenance |= letter == OPTION_HOSTS;
        if (letter == '?')
            return false;
        if (letter != OPTION_HOSTS && !read_option(order, letter, &err)) {
            report("illegal -%c value: %s", letter, err.text);
            return false;
        }
    }
    if (order->maintenance && (order->resources.count || order->asked.users ||
                               order->asked.groups || order->asked.submit_hosts)) {
        report("--hosts takes whole nodes and runs no jobs, so -l, -U, -G and -H do not apply");
        return false;
    }
    order->filters = filters_take(&order->resources);
    if (order->maintenance && optind == argc)
        report("--hosts needs the names of nodes");
    else if (!order->maintenance && optind < argc)
        report("unexpected argument %.80s: only --hosts takes names", argv[optind]);
    return order->maintenance == (optind < argc);
}

static void begin_order(struct client *client, const struct order *order, strings hosts)
{
    struct writer *out = BEGIN_CHANGE(client, reserve_request, order->asked);
    put_settings(out, KEY(reserve_request, resources), &order->resources);
    put_strings(out, KEY(reserve_request, filters), &order->filters);
    put_strings(out, KEY(reserve_request, hosts), &hosts);
}

/* CONFIRMED, DENIED, or NULL while it is open. */
static const char *outcome_of(struct client *client, const char *id)
{
    struct error err;
    BEGIN_QUERY(client, reservations_request, {id});
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(reservations_reply), &err);
    struct reservations_reply status = READ(reservations_reply, reply ? reply->body : NULL);
    wire_list found = as_list(status.reservations);
    if (status.denial)
        report("%s", status.denial);
    if (found.size == 0)
        return "DENIED";
    const char *state = get_text(READ(listed_reservation, found.ptr).attributes, "reserve_state");
    return text_equal(state, "RESV_UNCONFIRMED") ? NULL : "CONFIRMED";
}

static const char *await_outcome(struct client *client, const char *id, int64_t patience)
{
    const char *outcome = outcome_of(client, id);
    for (int64_t left_ms = imaxabs(patience) * 1000; !outcome && left_ms > 0; left_ms -= POLL_MS) {
        usleep(POLL_MS * 1000);
        outcome = outcome_of(client, id);
    }
    if (outcome || patience >= 0)
        return outcome ? outcome : "UNCONFIRMED";
    struct error err;
    BEGIN_CHANGE(client, unreserve_request, {id});
    cli_carry_out(client, &err);
    return "DELETED";
}

static int reserve(struct client *client, const struct order *order, strings hosts)
{
    struct error err;
    begin_order(client, order, hosts);
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(submit_reply), &err);
    if (!reply) {
        report("%s", err.text);
        return error_exit_status(err.code);
    }
    const char *id = READ(submit_reply, reply->body).id;
    const char *outcome = order->maintenance ? "CONFIRMED" : "UNCONFIRMED";
    printf("%s %s\n", id, order->patience ? await_outcome(client, id, order->patience) : outcome);
    return 0;
}

int main(int argc, char **argv)
{
    struct order order = {0};
    int status = 0;
    answer_standard_options(argc, argv, help);
    if (read_options(&order, argc, argv)) {
        AUTO_CLIENT struct client client = cli_open();
        status = reserve(&client, &order,
                         (strings){.items = argv + optind, .count = (size_t)(argc - optind)});
    } else {
        status = point_to_help();
    }
    settings_free(&order.resources);
    strings_free(&order.filters);
    free((char *)order.asked.users);
    free((char *)order.asked.groups);
    free((char *)order.asked.submit_hosts);
    return status;
}

#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/proto/requests.h"
#include "tests/bench/load.h"

enum {
    SHAPES = 1000,
    SCRIPTS = 100,
    CONNECTIONS = 128,
};

struct crowd {
    struct load *load;
    request_writer write;
    int64_t count, sent, answered;
};

struct user {
    struct crowd *crowd;
    struct channel *channel;
};

static void send_next(struct user *user)
{
    struct crowd *crowd = user->crowd;
    char token[16];
    if (crowd->sent == crowd->count || getrandom(token, sizeof token, 0) < 0)
        return;
    crowd->write(crowd->load, crowd->sent++);
    PUT_FIELDS(&crowd->load->out, request_header, {.token = {token, sizeof token}});
    load_send(crowd->load, user->channel);
}

static void on_reply(void *context, struct message *message)
{
    struct user *user = context;
    struct error err;
    if (get_error(message->body, &err))
        log_fatal("a request failed: %s", err.text);
    message_free(message);
    user->crowd->answered++;
    send_next(user);
}

static void on_closed(UNUSED void *context, UNUSED const struct error *err)
{
    log_fatal("the server hung up on a user");
}

static void send_all(struct load *load, request_writer write, int64_t count, const uid_t *uids,
                     size_t uid_count)
{
    size_t connections = count < CONNECTIONS ? (size_t)count : CONNECTIONS;
    static const struct channel_handlers handlers = {on_reply, on_closed};
    struct crowd crowd = {.load = load, .write = write, .count = count};
    AUTO_FREE struct user *users = xcalloc(connections, sizeof *users);
    for (size_t i = 0; i < connections; i++) {
        users[i] =
            (struct user){&crowd, load_connect(load, uids[i % uid_count], &handlers, &users[i])};
        send_next(&users[i]);
    }
    while (crowd.answered < count)
        ev_run(load->loop, EVRUN_ONCE);
    for (size_t i = 0; i < connections; i++)
        channel_close(users[i].channel);
}

void users_submit(struct load *load, request_writer write, int64_t count)
{
    send_all(load, write, count, load->users.items, load->users.count);
}

static void write_node(struct load *load, int64_t number)
{
    AUTO_FREE char *name = xasprintf("n%" PRId64, number);
    PUT_FIELDS(load_frame(load, SCHEMA(config_change_request)->op), config_change_request,
               {.verb = "create", .kind = "node", .name = name});
}

void manager_create_nodes(struct load *load, int64_t count)
{
    send_all(load, write_node, count, &(uid_t){getuid()}, 1);
}

/* As qsub would send it, up to the open list of members. Every job has a name of its own. */
static struct writer *begin_job(struct load *load, int64_t number)
{
    static const char variables[] = "PBS_O_HOME=/home/user\0PBS_O_PATH=/usr/bin:/bin\0"
                                    "PBS_O_WORKDIR=/home/user/project";
    AUTO_FREE char *name = xasprintf("sample%" PRId64, number);
    AUTO_FREE char *script = xasprintf("#!/bin/sh\n./analyse %" PRId64 "\n", number % SCRIPTS);
    struct writer *out = load_frame(load, SCHEMA(submit_request)->op);
    PUT_FIELDS(out, submit_request,
               {.script = {script, strlen(script)},
                .variables = {variables, sizeof variables},
                .submit_arguments = "job.sh"});
    put_map(out, KEY(submit_request, attributes));
    put_str(out, "Job_Name", name);
    put_str(out, "Submit_Directory", "/home/user/project");
    put_end(out);
    put_list(out, KEY(submit_request, members));
    return out;
}

struct wish {
    int64_t nodes, ncpus, mem_gb, hours;
    const char *filter;
};

static void put_member(struct writer *out, struct wish wish)
{
    AUTO_FREE char *select = xasprintf("%" PRId64 ":ncpus=%" PRId64 ":mem=%" PRId64 "gb",
                                       wish.nodes, wish.ncpus, wish.mem_gb);
    AUTO_FREE char *walltime = xasprintf("%" PRId64 ":00:00", wish.hours);
    put_map(out, NULL);
    put_map(out, KEY(asked_member, resources));
    put_str(out, "select", select);
    put_str(out, "place", wish.nodes > 1 ? "scatter" : NULL);
    put_str(out, "walltime", walltime);
    put_end(out);
    put_list(out, KEY(asked_member, filters));
    put_str(out, NULL, wish.filter);
    put_end(out);
    put_end(out);
}

/* A third are plain, a third are sets of three, and a third have one of ten filters. Of each kind,
 * one in 19 needs 2, 4 or 8 nodes. */
static void write_mixed(struct load *load, int64_t number)
{
    int64_t shape = number * 7919 % SHAPES;
    AUTO_FREE char *filter = xasprintf("model != 'm%" PRId64 "' and mem >= 128gb", shape % 10);
    struct wish wish = {.nodes = shape % 19 ? 1 : 2 << shape / 57 % 3,
                        .ncpus = 4 << shape % 4,
                        .mem_gb = 4 + shape / 4 % 25,
                        .hours = 1 + shape / 100,
                        .filter = shape % 3 == 2 ? filter : NULL};
    struct writer *out = begin_job(load, number);
    for (int members = shape % 3 == 1 ? 3 : 1; members > 0; members--) {
        put_member(out, wish);
        wish.ncpus /= 2;
        wish.hours *= 2;
    }
    put_end(out);
}

static void write_alike(struct load *load, int64_t number, int64_t members, const char *filter)
{
    struct writer *out = begin_job(load, number);
    for (int64_t member = 0; member < members; member++)
        put_member(out, (struct wish){1, 1, 1 + member, 1, filter});
    put_end(out);
}

static void write_plain(struct load *load, int64_t number)
{
    write_alike(load, number, 1, NULL);
}

static void write_set(struct load *load, int64_t number)
{
    write_alike(load, number, 8, NULL);
}

static void write_filtered(struct load *load, int64_t number)
{
    write_alike(load, number, 1, "mem >= 1gb and model != 'none'");
}

static void write_probe(struct load *load, int64_t number)
{
    struct writer *out = begin_job(load, number);
    put_member(out, (struct wish){1, 0, 1, 1, "model == 'spare'"});
    put_end(out);
}

request_writer job_writer(const char *kind)
{
    static const struct {
        const char *kind;
        request_writer write;
    } writers[] = {{"mixed", write_mixed},
                   {"plain", write_plain},
                   {"set", write_set},
                   {"filtered", write_filtered},
                   {"probe", write_probe}};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (text_equal(writers[i].kind, kind))
            return writers[i].write;
    return NULL;
}

/* quiver invite. The secrets are made here, so that the server's stored reply holds none. */
#include "cmds/cli/cli.h"
#include "cmds/quiver/home.h"
#include "cmds/quiver/host_range.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"
#include "common/net/address.h"
#include "common/net/invitation.h"
#include "common/pbs/duration.h"
#include "common/proto/hosts.h"

enum {
    DEFAULT_LIFETIME = 24 * 60 * 60
};

struct invite_options {
    char *folder;
    bool login;
    int64_t lifetime;
    strings names, addresses;
};

static struct invite_options read_invitees(int argc, char **argv)
{
    struct invite_options given = {.lifetime = DEFAULT_LIFETIME};
    char *expires = NULL;
    struct error err;
    read_options(argc, argv, ANY_OPERANDS, {"dir", .value = &given.folder},
                 {"login", .given = &given.login}, {"expires", .value = &expires},
                 {"address", .values = &given.addresses});
    if (expires && !duration_parse(expires, &given.lifetime))
        die("--expires takes [[HOURS:]MINUTES:]SECONDS, not '%s'", expires);
    vec_each(address, &given.addresses)
        if (!address_check(*address, &err))
            die("--address: %s", err.text);
    if (optind == argc)
        refuse_usage(argv[0], "a host's name is missing", "");
    for (int i = optind; i < argc; i++)
        host_range_expand(argv[i], &given.names);
    const char *repeated = host_named_twice(&given.names);
    if (repeated)
        die("%s is named twice", repeated);
    return given;
}

static struct message *register_secrets(const struct invite_options *given, const strings *secrets)
{
    AUTO_CLIENT struct client client = client_new();
    struct error err;
    cli_unreachable_status = 1;
    home_read_conf(given->folder, &client.conf);
    struct writer *request =
        BEGIN_CHANGE(&client, host_invite, {.login = given->login, .lifetime = given->lifetime});
    put_list(request, KEY(host_invite, hosts));
    for (size_t i = 0; i < secrets->count; i++)
        PUT_PART(request, NULL, invited_host, {given->names.items[i], secrets->items[i]});
    put_end(request);
    struct message *reply = cli_call(&client, SCHEMA(host_invite_reply), &err);
    if (!reply)
        die("%s", err.text);
    return reply;
}

static char *reachable_address(struct host_invite_reply server)
{
    return address_is_wildcard(server.address)
               ? xasprintf("%s%s", server.host, strrchr(server.address, ':'))
               : xstrdup(server.address);
}

static int invite(int argc, char **argv)
{
    struct invite_options given = read_invitees(argc, argv);
    AUTO_STRINGS strings secrets = {0};
    while (secrets.count < given.names.count)
        vec_push(&secrets, text_random_hex(INVITATION_SECRET_SIZE / 2));
    AUTO_MESSAGE struct message *reply = register_secrets(&given, &secrets);
    struct host_invite_reply server = READ(host_invite_reply, reply->body);
    AUTO_FREE char *fingerprint = xstrdup(server.fingerprint);
    if (!given.addresses.count)
        vec_push(&given.addresses, reachable_address(server));

    bool alone = optind == argc - 1 && !strchr(argv[optind], '[');
    for (size_t i = 0; i < secrets.count; i++) {
        char *name = given.names.items[i];
        AUTO_FREE char *token = invitation_format(
            &(struct invitation){name, secrets.items[i], fingerprint, given.addresses});
        printf("%s%s%s\n", alone ? "" : name, alone ? "" : " ", token);
    }
    strings_free(&given.names);
    strings_free(&given.addresses);
    if (fflush(stdout) != 0)
        die_errno("cannot print the tokens");
    return 0;
}

const struct subcommand invite_subcommand = {
    .name = "invite",
    .arguments = "[--dir D] [--login] [--expires TIME] [--address ADDRESS:PORT]... NAME...",
    .summary = "Prints the token with which another host can join, once.",
    .details = DIR_HELP
    "  NAME      The host's name in the cluster, or a range such as 'n[001-500]'. For a range,\n"
    "            or for several, each line has a name and its token.\n"
    "  --login   The host runs commands and receives output, but runs no jobs.\n"
    "  --expires How long the token lasts. The default is 24:00:00.\n"
    "  --address Where the host finds the server, if not where that listens. Several are tried\n"
    "            in turn.\n",
    .run = invite,
};

/* A host's `trust` is stored with it, and so goes when it is deleted:
 *   invitation, expires  the hash of the latest token's secret, and when that stops working
 *   used                 set once a host has joined with it
 *   key                  the public key of the host that joined last
 *   login                set for a host that runs no jobs
 * A certificate counts only while its key is the host's, so no list of revoked ones is needed. */
#include "server/agents/joining.h"

#include "common/base/log.h"
#include "common/net/certificate.h"
#include "common/proto/hosts.h"
#include "common/proto/requests.h"
#include "server/agents/agent.h"
#include "server/model/config.h"

/* In PEM. The caller frees it. */
static char *certify(const struct server *server, const struct host *host)
{
    AUTO_CREDENTIALS struct credentials issued = {
        .key = key_from_public_text(props_get(&host->trust, "key"))};
    issued.certificate = certificate_issue(server->authority, issued.key, host->name, PURPOSE_HOST,
                                           server_now(server));
    return certificate_to_pem(issued.certificate);
}

static bool check_join(const struct server *server, const struct host *host, struct host_join asked,
                       struct error *err)
{
    AUTO_FREE char *hash = sha256_hex(asked.secret);
    AUTO_CREDENTIALS struct credentials issued = {.key = key_from_public_text(asked.key)};
    if (asked.version != WIRE_VERSION || !issued.key)
        return fail_plain(err, E_PROTOCOL, "the host and the server are of different versions");
    if (!host || !text_equal(hash, props_get(&host->trust, "invitation")))
        return fail_plain(err, E_UNAUTHORIZED,
                          "the token is unknown, or a newer one has replaced it");
    if (value_amount(TYPE_LONG, props_get(&host->trust, "expires")) <= server_now(server))
        return fail_plain(err, E_UNAUTHORIZED, "the token has expired");
    /* The host that used it may have missed the answer. */
    return !props_get(&host->trust, "used") ||
           text_equal(props_get(&host->trust, "key"), asked.key) ||
           fail_plain(err, E_UNAUTHORIZED, "the token has been used");
}

static void join(struct server *server, struct peer *peer, const wire_value *body)
{
    struct host_join asked = READ(host_join, body);
    struct error err;
    struct host *host = asked.name ? host_find(server, asked.name) : NULL;
    struct writer *out = BEGIN_MESSAGE(peer_writer(server, peer), reply_message, {});
    if (schema_check(SCHEMA(host_join), body, &err) && check_join(server, host, asked, &err)) {
        log_line("host %s has joined, from %s", asked.name, peer->identity.host);
        agent_detach(server, host);
        props_set(&host->trust, "key", asked.key);
        props_set(&host->trust, "used", "True");
        host_changed(server, host);
        AUTO_FREE char *certificate = certify(server, host);
        PUT_FIELDS(out, host_join_reply, {server->name, certificate});
    } else {
        log_sparingly("refused %s, which would join as %.80s: %s", peer->identity.host,
                      asked.name ? asked.name : "", err.text);
        put_error(out, &err);
    }
    frame_end(out);
}

void joining_receive(struct server *server, struct peer *peer, const struct message *message)
{
    bool stranger = peer->identity.origin == ORIGIN_STRANGER;
    if (stranger && IS_MESSAGE(message, host_join))
        join(server, peer, message->body);
    else
        log_sparingly("refused %s: %s", peer->identity.host,
                      stranger ? "it has no certificate" : "it did not say hello");
    peer_hang_up(server, peer);
}

void joining_renew(struct server *server, struct peer *agent)
{
    if (!server->authority || !agent->host || agent->identity.origin != ORIGIN_CERTIFIED)
        return;
    log_line("renewed the certificate of %s", agent->host->name);
    AUTO_FREE char *certificate = certify(server, agent->host);
    PUT_MESSAGE(peer_writer(server, agent), host_certificate, {certificate});
}

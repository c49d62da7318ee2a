#include "common/net/tls.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/net/address.h"

enum {
    CONNECT_MS = 3000,
    HANDSHAKE_MS = 10000,
    /* What waits in the kernel is in the way of an order or a heartbeat. */
    MAX_UNSENT = 128 << 10,
};

static const char *openssl_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    return reason ? reason : errno ? strerror(errno) : "the connection was closed";
}

static SSL_CTX *create_context(const SSL_METHOD *method, const struct credentials *own)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        (own && !SSL_CTX_use_cert_and_key(context, own->certificate, own->key, NULL, 1)))
        log_fatal("cannot set up TLS: %s", openssl_reason());
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_num_tickets(context, 0);
    return context;
}

SSL_CTX *tls_server_context(const struct credentials *authority, const struct credentials *own)
{
    SSL_CTX *context = create_context(TLS_server_method(), own);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority->certificate);
    SSL_CTX_add1_chain_cert(context, authority->certificate);
    return context;
}

/* The server shows the authority's certificate after its own. It is trusted if it is the one. */
static int verify_by_fingerprint(X509_STORE_CTX *check, void *fingerprint)
{
    STACK_OF(X509) *shown = X509_STORE_CTX_get0_untrusted(check), *trusted = sk_X509_new_null();
    X509 *last = sk_X509_value(shown, sk_X509_num(shown) - 1);
    AUTO_FREE char *found = key_fingerprint(X509_get0_pubkey(last));
    if (sk_X509_num(shown) == 2 && X509_get0_pubkey(last) && text_equal(found, fingerprint))
        sk_X509_push(trusted, last);
    X509_STORE_CTX_set0_trusted_stack(check, trusted);
    int verified = X509_verify_cert(check) == 1;
    sk_X509_free(trusted);
    return verified;
}

SSL_CTX *tls_host_context(const char *fingerprint, const struct credentials *own)
{
    SSL_CTX *context = create_context(TLS_client_method(), own);
    SSL_CTX_set_cert_verify_callback(context, verify_by_fingerprint, (char *)fingerprint);
    return context;
}

SSL *tls_begin(SSL_CTX *context, int fd)
{
    SSL *session = SSL_new(context);
    if (!session || !SSL_set_fd(session, fd))
        log_fatal("cannot set up TLS: %s", openssl_reason());
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){MAX_UNSENT}, sizeof(int));
    if (SSL_is_server(session))
        SSL_set_accept_state(session);
    else
        SSL_set_connect_state(session);
    return session;
}

enum handshake tls_shake_hands(SSL *session, struct error *err)
{
    ERR_clear_error();
    errno = 0;
    int outcome = SSL_get_error(session, SSL_do_handshake(session));
    if (outcome == SSL_ERROR_NONE)
        return HANDSHAKE_DONE;
    if (outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE)
        return outcome == SSL_ERROR_WANT_READ ? HANDSHAKE_READS : HANDSHAKE_WRITES;
    long verdict = SSL_get_verify_result(session);
    if (verdict != X509_V_OK)
        error_set(err, E_UNAUTHORIZED, "", "its certificate is not valid in this cluster (%s)",
                  X509_verify_cert_error_string(verdict));
    else
        error_set(err, E_PROTOCOL, "", "the TLS handshake failed (%s)", openssl_reason());
    return HANDSHAKE_FAILED;
}

static bool await(int fd, short events, int64_t deadline_ms)
{
    int64_t left = deadline_ms - monotonic_ms();
    errno = ETIMEDOUT;
    return left > 0 && poll(&(struct pollfd){fd, events, 0}, 1, (int)left) == 1;
}

/* -1 and errno on failure. */
static int connect_to(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), cause = 0;
    if (fd >= 0 && (connect(fd, place->ai_addr, place->ai_addrlen) == 0 || errno == EINPROGRESS) &&
        await(fd, POLLOUT, monotonic_ms() + CONNECT_MS) &&
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) == 0) {
        if (!cause)
            return fd;
        errno = cause;
    }
    close_indirect(&fd);
    return -1;
}

static bool shake_hands_blocking(SSL *session, struct error *err)
{
    int64_t deadline = monotonic_ms() + HANDSHAKE_MS;
    for (;;) {
        enum handshake step = tls_shake_hands(session, err);
        if (step == HANDSHAKE_DONE || step == HANDSHAKE_FAILED)
            return step == HANDSHAKE_DONE;
        if (!await(SSL_get_fd(session), step == HANDSHAKE_READS ? POLLIN : POLLOUT, deadline))
            return fail_plain(err, E_PROTOCOL, "it does not answer");
    }
}

SSL *tls_dial(SSL_CTX *context, const char *address, struct error *err)
{
    struct addrinfo *places = address_resolve(address, err);
    int fd = -1;
    if (!places)
        return NULL;
    for (const struct addrinfo *place = places; place && fd < 0; place = place->ai_next)
        if ((fd = connect_to(place)) < 0)
            error_set(err, E_SYSTEM, "", "%s", strerror(errno));
    freeaddrinfo(places);
    SSL *session = fd < 0 ? NULL : tls_begin(context, fd);
    if (session && shake_hands_blocking(session, err))
        return session;
    tls_abandon(session);
    return NULL;
}

void tls_abandon(SSL *session)
{
    if (session)
        close(SSL_get_fd(session));
    SSL_free(session);
}

static ssize_t as_system_call(SSL *session, int result, size_t count)
{
    int outcome = SSL_get_error(session, result);
    if (outcome == SSL_ERROR_NONE)
        return (ssize_t)count;
    errno = outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return -1;
}

/* Reading ahead takes several records, or a header and its body, in one system call. The socket
 * would not announce what stayed behind, so it stops while there is still room for OpenSSL's buffer
 * and for the rest of a record that began there. */
static ssize_t receive(void *session, void *bytes, size_t size)
{
    size_t done = 0, count = 0;
    ERR_clear_error();
    do {
        bool ahead = size - done >= (size_t)2 * SSL3_RT_MAX_PACKET_SIZE;
        if (ahead != SSL_get_read_ahead(session))
            SSL_set_read_ahead(session, ahead);
        int result = SSL_read_ex(session, (char *)bytes + done, size - done, &count);
        if (result != 1)
            return done ? (ssize_t)done : as_system_call(session, result, 0);
        done += count;
    } while (SSL_has_pending(session));
    return (ssize_t)done;
}

/* Each call of OpenSSL's sends one record. */
static ssize_t transmit(void *session, const void *bytes, size_t size)
{
    size_t done = 0;
    ERR_clear_error();
    for (size_t count = 0; done < size; done += count) {
        int result = SSL_write_ex(session, (const char *)bytes + done, size - done, &count);
        if (result != 1)
            return done ? (ssize_t)done : as_system_call(session, result, 0);
    }
    return (ssize_t)done;
}

static void release(void *session)
{
    SSL_free(session);
}

const struct transport tls_transport = {receive, transmit, release};

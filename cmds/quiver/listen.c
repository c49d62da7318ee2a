#include "cmds/quiver/listen.h"

#include <signal.h>
#include <unistd.h>

#include "cmds/quiver/daemon.h"
#include "cmds/quiver/report.h"
#include "common/net/address.h"

#define LISTEN_FILE "listen"
#define NOWHERE "none"

/* Debian's /etc/hosts gives a host's own name the address 127.0.1.1. The server would listen there,
 * while its tokens sent other hosts to the real one. */
static void refuse_disguised_loopback(const char *given, const struct addrinfo *place)
{
    char number[NI_MAXHOST] = "";
    getnameinfo(place->ai_addr, place->ai_addrlen, number, sizeof number, NULL, 0, NI_NUMERICHOST);
    bool loopback = text_starts_with(number, "127.") || text_equal(number, "::1");
    if (loopback && !strstr(given, number) && !text_starts_with(given, "localhost:"))
        die("--listen: here %s is %s, which no other host can reach. Give the address, or 0.0.0.0 "
            "for all",
            given, number);
}

void listen_check(const char *given)
{
    struct error err;
    if (!given || text_equal(given, NOWHERE))
        return;
    struct addrinfo *place = address_resolve(given, &err);
    if (!place)
        die("--listen: %s", err.text);
    refuse_disguised_loopback(given, place);
    freeaddrinfo(place);
}

char *listen_choose(const struct home *home, const char *given)
{
    if (!given)
        return home_read_file(LISTEN_FILE);
    AUTO_FREE char *before = home_read_file(LISTEN_FILE);
    AUTO_DAEMON struct daemon server = server_daemon(home);
    const char *address = text_equal(given, NOWHERE) ? NULL : given;
    if (!text_equal(before, address))
        daemon_stop(&server, SIGTERM);
    return xstrdup(address);
}

void listen_remember(const char *address)
{
    AUTO_FREE char *before = home_read_file(LISTEN_FILE);
    AUTO_FREE char *line = address ? xasprintf("%s\n", address) : NULL;
    if (!address)
        unlink(LISTEN_FILE);
    else if (!text_equal(before, address))
        home_write_file(LISTEN_FILE, line, 0644);
}

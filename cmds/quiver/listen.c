#include "cmds/quiver/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cmds/quiver/daemon.h"
#include "cmds/quiver/report.h"
#include "common/address.h"
#include "common/io.h"

#define LISTEN_FILE "listen"
#define NOWHERE "none"

enum {
    MAX_FILE_SIZE = 4 << 10
};

void listen_check(const char *given)
{
    struct error err;
    if (given && !text_equal(given, NOWHERE) && !address_check(given, &err))
        die("--listen: %s", err.text);
}

static char *remembered(void)
{
    AUTO_BUF struct buf text = {0};
    if (read_file_at(AT_FDCWD, LISTEN_FILE, MAX_FILE_SIZE, &text))
        return text_trim(buf_take(&text));
    if (errno != ENOENT)
        die_errno("cannot read " LISTEN_FILE " in the cluster's folder");
    return NULL;
}

char *listen_choose(const struct home *home, const char *given)
{
    if (!given)
        return remembered();
    AUTO_FREE char *before = remembered();
    AUTO_DAEMON struct daemon server = server_daemon(home);
    const char *address = text_equal(given, NOWHERE) ? NULL : given;
    if (!text_equal(before, address))
        daemon_stop(&server, SIGTERM);
    return xstrdup(address);
}

void listen_remember(const char *address)
{
    AUTO_FREE char *before = remembered();
    AUTO_FREE char *line = address ? xasprintf("%s\n", address) : NULL;
    if (!address)
        unlink(LISTEN_FILE);
    else if (!text_equal(before, address))
        home_write_file(LISTEN_FILE, line, 0644);
}

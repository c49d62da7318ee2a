/* pbs_server: starts up, stands by if another server is active, and then serves. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/huge_pages.h"
#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/spawn.h"
#include "common/net/home_files.h"
#include "server/daemon/service.h"
#include "server/daemon/standby.h"

#define LARGE_HEAP ((size_t)64 << 30)

enum {
    MAX_CONNINFO = 64 << 10
};

static const char usage[] =
    "usage: pbs_server --name NAME [--personal] [--programs FOLDER] [--listen ADDRESS:PORT]\n"
    "                  [--lease] [--host NAME] [--cluster FINGERPRINT] [--again[=FD]]\n"
    "Runs the server in the current folder, a cluster's home. `quiver up` starts it.\n";

static char *read_conninfo(void)
{
    struct buf text = {0};
    if (!read_file_at(AT_FDCWD, CONNINFO_FILE, MAX_CONNINFO, &text))
        log_fatal("cannot read " CONNINFO_FILE ": %s", strerror(errno));
    return text_trim(buf_take(&text));
}

/* Held until the process ends, also while it starts anew: then `handed` is its descriptor.
 * `quiver status` takes it for a moment, hence the patience. */
static int lock_pid_file(const char *handed)
{
    int64_t number = -1;
    int fd = handed && text_to_int(handed, &number) ? (int)number
                                                    : open(SERVER_PID_FILE, O_RDWR | O_CREAT, 0644);
    for (int tries = 0; fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0; usleep(20000))
        if (++tries == 50)
            log_fatal("another server is running in this folder");
    /* What an earlier server has left there is not true of this one. */
    if (fd < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 || (!handed && ftruncate(fd, 0) != 0))
        log_fatal("cannot write " SERVER_PID_FILE ": %s", strerror(errno));
    return fd;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"name", required_argument, NULL, 'n'},     {"personal", no_argument, NULL, 'p'},
        {"programs", required_argument, NULL, 'd'}, {"listen", required_argument, NULL, 'l'},
        {"lease", no_argument, NULL, 'L'},          {"host", required_argument, NULL, 'H'},
        {"cluster", required_argument, NULL, 'c'},  {"again", optional_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},           {0}};
    char host[HOST_NAME_MAX + 1] = "", own_path[PATH_MAX] = "";
    struct server_options options = {.host = host, .uid = geteuid()};
    struct failover failover = {.loop = EV_DEFAULT, .program = own_path, .argv = argv};
    const char *programs = NULL, *pid_file = NULL;
    bool leased = false;
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'h' || option == '?') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : 2;
        }
        options.name = option == 'n' ? optarg : options.name;
        options.personal = options.personal || option == 'p';
        programs = option == 'd' ? optarg : programs;
        options.host = option == 'H' ? optarg : options.host;
        failover.listen = option == 'l' ? optarg : failover.listen;
        failover.cluster = option == 'c' ? optarg : failover.cluster;
        failover.again = failover.again || option == 'a';
        pid_file = option == 'a' ? optarg : pid_file;
        leased = leased || option == 'L';
    }
    if (!options.name || optind < argc) {
        fputs(usage, stderr);
        return 2;
    }
    log_open("pbs_server");
    if (gethostname(host, sizeof host - 1) != 0 ||
        readlink("/proc/self/exe", own_path, sizeof own_path - 1) < 0)
        log_fatal("cannot tell where this runs: %s", strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    prefer_huge_pages(LARGE_HEAP);
    failover.pid_file = lock_pid_file(pid_file);
    if (!failover_write_pid_file(&failover, NULL))
        log_fatal("cannot write " SERVER_PID_FILE ": %s", strerror(errno));
    AUTO_FREE char *conninfo = read_conninfo();
    AUTO_FREE char *own_folder = xstrdup(own_path);
    failover.conninfo = conninfo;
    failover.name = options.name;
    failover.host = options.host;
    if (leased && !failover_prepare(&failover))
        standby_run(&failover);
    if (!service_run(&options, programs ? programs : dirname(own_folder), &failover, leased))
        failover_start_anew(&failover);
    db_holder_free(&failover.own);
    return 0;
}

/* PostgreSQL inherits a locked descriptor of db/, and knows the folder only by that. So the path
 * may be of any length or closed to the service account, and the lock lasts exactly as long as
 * any of its processes does. */
#include "cmds/quiver/database.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "cmds/quiver/daemon.h"
#include "cmds/quiver/postgresql.h"
#include "cmds/quiver/report.h"
#include "common/base/io.h"
#include "common/net/home_files.h"

#define PRIVATE_CONNINFO "host=/proc/self/cwd/db dbname=postgres"

enum {
    MAX_FILE_SIZE = 64 << 10,
    /* Of this host's memory. Buffers take it only as the data grows. */
    BUFFERS_SHARE = 16,
    LEAST_BUFFERS_MB = 128,
    MOST_BUFFERS_MB = 2048,
};

bool database_is_private(void)
{
    return access("db", F_OK) == 0;
}

static char *read_line_as_service(const struct home *home, const char *path)
{
    struct buf text = {0};
    use_file_rights_of(&home->service);
    read_file_at(AT_FDCWD, path, MAX_FILE_SIZE, &text);
    use_file_rights_of(&home->owner);
    return text_trim(buf_take(&text));
}

char *database_conninfo(const struct home *home)
{
    return read_line_as_service(home, CONNINFO_FILE);
}

static bool is_sites(const char *conninfo)
{
    return *conninfo && !text_equal(conninfo, PRIVATE_CONNINFO);
}

char *database_site(const struct home *home)
{
    AUTO_FREE char *recorded = database_conninfo(home);
    return is_sites(recorded) ? xstrdup(recorded) : NULL;
}

static void require_stopped_server(const struct home *home)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    if (daemon_pid(&server))
        die("the server is running with another database. Stop it first, with `quiver down`");
}

void database_check_option(char *conninfo)
{
    if (conninfo && !*text_trim(conninfo))
        die("--db needs a connection string, such as 'host=db1 dbname=quiver'");
}

void database_choose(const struct home *home, const char *conninfo)
{
    AUTO_FREE char *recorded = database_conninfo(home);
    if (conninfo && database_is_private())
        die("this cluster keeps its jobs in a private database. To use --db instead, stop the "
            "cluster and move %s/db away",
            home->path);
    if (!conninfo && is_sites(recorded))
        return;
    if (!conninfo) {
        home_make_folder("db", &home->service, 0700);
        conninfo = PRIVATE_CONNINFO;
    }
    if (text_equal(recorded, conninfo))
        return;
    if (*recorded)
        require_stopped_server(home);
    AUTO_FREE char *line = xasprintf("%s\n", conninfo);
    use_file_rights_of(&home->service);
    home_write_file(CONNINFO_FILE, line, 0600);
    use_file_rights_of(&home->owner);
}

int64_t database_version(const struct home *home)
{
    AUTO_FREE char *line = read_line_as_service(home, "db/data/PG_VERSION");
    int64_t version = 0;
    return text_scan_digits(&(const char *){line}, &version) ? version : 0;
}

char *database_programs(const struct home *home)
{
    int64_t version = database_version(home);
    if (home->postgresql)
        return xstrdup(home->postgresql);
    char *folder = version ? postgresql_find(home, version) : postgresql_newest(home);
    if (!folder)
        die("the data in %s/db needs PostgreSQL %" PRId64 ", which is not installed. Install "
            "postgresql-%" PRId64 " again; `quiver upgrade-db` then moves the data to the newest "
            "version. Or go back to a backup, with `quiver restore --replace`",
            home->path, version, version);
    return folder;
}

static struct launch launch_in(const struct home *home, int folder, const char *const *argv)
{
    return (struct launch){
        .argv = argv, .account = &home->service, .folder = "/", .handed = folder};
}

/* With initdb's values, a change to one of a million jobs reads its page, and logs all of it. Each
 * stays on its own line, where an admin would change it. */
static bool size_for_many_jobs(int data)
{
    int64_t memory_mb = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE) >> 20;
    int64_t buffers_mb = MIN(MAX(memory_mb / BUFFERS_SHARE, LEAST_BUFFERS_MB), MOST_BUFFERS_MB);
    AUTO_BUF struct buf old = {0}, new = {0};
    if (!read_file_at(data, "postgresql.conf", MAX_FILE_SIZE, &old))
        return false;
    for (char *rest = old.data, *line; (line = strsep(&rest, "\n"));) {
        if (text_starts_with(line, "shared_buffers ="))
            buf_printf(&new, "shared_buffers = %" PRId64 "MB\n", buffers_mb);
        else
            buf_printf(&new, "%s\n",
                       text_starts_with(line, "max_wal_size =") ? "max_wal_size = 4GB" : line);
    }
    return replace_file_at(data, "postgresql.conf", new.data, new.size, 0600, true);
}

/* The data gets its name only when it is whole, so an interrupted attempt is simply repeated. */
static void create_data(const struct home *home, int folder, const char *programs)
{
    static const char draft[] = HANDED_PATH "/data.new";
    AUTO_FREE char *initdb = xasprintf("%s/initdb", programs);
    const char *const *steps[] = {
        (const char *const[]){"/bin/rm", "-rf", draft, NULL},
        (const char *const[]){initdb, "--no-locale", "--encoding=UTF8", "--auth-local=peer",
                              "--auth-host=reject", "--no-instructions", draft, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        AUTO_BUF struct buf output = {0};
        struct launch launch = launch_in(home, folder, steps[i]);
        if (!run_to_end(&launch, &output))
            die_quoting(buf_text(&output), "cannot create the database in %s/db", home->path);
    }
    use_file_rights_of(&home->service);
    AUTO_CLOSE int data = openat(folder, "data.new", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool sized = data >= 0 && size_for_many_jobs(data);
    use_file_rights_of(&home->owner);
    if (!sized || renameat(folder, "data.new", folder, "data") != 0 || fsync(folder) != 0)
        die_errno("cannot create the database in %s/db", home->path);
}

/* PostgreSQL would believe these if they named a zombie, or a pid that has been reused. */
static void remove_stale_locks(const struct daemon *database)
{
    use_file_rights_of(database->account);
    unlink(database->pid_file);
    unlink("db/.s.PGSQL.5432.lock");
    use_file_rights_of(&database->home->owner);
}

static void start(const struct home *home, struct daemon *database)
{
    AUTO_CLOSE int folder = open(database->lock_file, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX) != 0)
        die_errno("cannot lock %s/db", home->path);
    AUTO_FREE char *programs = database_programs(home);
    if (faccessat(folder, "data", F_OK, AT_SYMLINK_NOFOLLOW) != 0)
        create_data(home, folder, programs);
    remove_stale_locks(database);

    static const char data[] = "-D" HANDED_PATH "/data";
    static const char sockets[] = "--unix_socket_directories=" HANDED_PATH;
    AUTO_FREE char *postgres = xasprintf("%s/postgres", programs);
    const char *const argv[] = {
        postgres,
        data,
        sockets,
        "--port=5432",
        "--listen_addresses=",
        "--fsync=on",
        "--synchronous_commit=on",
        "--max_connections=20",
        "--jit=off",
        "--dynamic_shared_memory_type=mmap", /* leaves nothing in /dev/shm after a crash */
        NULL,
    };
    struct launch launch = launch_in(home, folder, argv);
    daemon_start(database, &launch);
}

static bool takes_connections(const struct daemon *database)
{
    AUTO_BUF struct buf text = {0};
    daemon_read_pid_file(database, &text);
    return strstr(buf_text(&text), "\nready");
}

void database_up(const struct home *home)
{
    if (!database_is_private())
        return;
    AUTO_DAEMON struct daemon database = database_daemon(home);
    if (daemon_needs_start(&database))
        start(home, &database);
    while (!takes_connections(&database))
        daemon_pause(&database);
}

void database_down(const struct home *home)
{
    AUTO_DAEMON struct daemon database = database_daemon(home);
    /* PostgreSQL's "fast" shutdown, which does not wait for clients to leave. */
    daemon_stop(&database, SIGINT);
}

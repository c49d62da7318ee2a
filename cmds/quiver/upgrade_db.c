/* quiver upgrade-db: copies the private database into one of the newest PostgreSQL. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmds/quiver/daemon.h"
#include "cmds/quiver/database.h"
#include "cmds/quiver/dump.h"
#include "cmds/quiver/postgresql.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"
#include "common/base/io.h"

static void move(const struct home *home, const char *from, const char *to)
{
    AUTO_CLOSE int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (rename(from, to) != 0 || fsync(folder) != 0)
        die_errno("cannot rename %s/%s to %s", home->path, from, to);
}

/* Goes back to the old data, if an earlier attempt was cut short. */
static void undo_attempt(const struct home *home)
{
    if (access(HOME_OLD_DATABASE, F_OK) != 0)
        return;
    AUTO_FREE char *aside = xasprintf("db_unfinished_%" PRId64, wall_clock_ms());
    if (database_is_private())
        move(home, "db", aside);
    move(home, HOME_OLD_DATABASE, "db");
}

static void copy(struct home *home, const char *newest)
{
    AUTO_FREE char *conninfo = database_conninfo(home);
    database_up(home);
    AUTO_CLOSE int dump = dump_take(home, conninfo);
    database_down(home);

    home->postgresql = newest;
    AUTO_CLOSE int script = dump_to_script(home, dump);
    move(home, "db", HOME_OLD_DATABASE);
    database_choose(home, NULL);
    database_up(home);
    dump_load(home, conninfo, "", script, "");
    database_down(home);
}

static int upgrade_db(int argc, char **argv)
{
    char *folder = NULL, *given = NULL;
    read_options(argc, argv, 0, {"dir", .value = &folder}, {"old", .value = &given});
    AUTO_FREE char *old = given ? realpath(given, NULL) : NULL;
    if (given && !old)
        die_errno("cannot find %s", given);

    AUTO_HOME struct home home = home_open(folder);
    home_lock(&home);
    AUTO_DAEMON struct daemon server = server_daemon(&home);
    if (daemon_pid(&server))
        die("the cluster in %s is running. Stop it first, with `quiver down`", home.path);
    database_down(&home);
    undo_attempt(&home);
    home_require_restored(&home);
    AUTO_FREE char *newest = postgresql_newest(&home);
    int64_t from = database_version(&home), to = postgresql_version(&home, newest);
    if (!from)
        die("%s has no private database. Upgrade a site's with PostgreSQL's own tools", home.path);
    if (from >= to) {
        printf("The data is of PostgreSQL %" PRId64 ", and none newer is installed.\n", from);
        return 0;
    }
    if (old && postgresql_version(&home, old) != from)
        die("%s does not hold the programs of PostgreSQL %" PRId64 " for account %s to run", old,
            from, home.service.name);

    home.postgresql = old;
    home_write_file(CONF_STOPPED_FILE, "", 0644);
    copy(&home, newest);
    AUTO_FREE char *kept = xasprintf("db_before_%" PRId64, wall_clock_ms());
    move(&home, HOME_OLD_DATABASE, kept);
    printf("Moved the data from PostgreSQL %" PRId64 " to %" PRId64 ", and kept the former as "
           "%s/%s.\n`quiver up` starts the cluster.\n",
           from, to, home.path, kept);
    return 0;
}

const struct subcommand upgrade_db_subcommand = {
    .name = "upgrade-db",
    .arguments = "[--dir D] [--old FOLDER]",
    .summary = "Moves the private database of a cluster that is down to the newest PostgreSQL.",
    .details =
        DIR_HELP "  --old F   The folder of the old version's programs, if it is not installed.\n",
    .run = upgrade_db,
};

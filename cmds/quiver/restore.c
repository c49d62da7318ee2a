/* quiver restore: puts the data back. server/agents/after_restore.c does the rest. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cmds/quiver/archive.h"
#include "cmds/quiver/daemon.h"
#include "cmds/quiver/database.h"
#include "cmds/quiver/dump.h"
#include "cmds/quiver/postgresql.h"
#include "cmds/quiver/programs.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"
#include "cmds/quiver/used_ids.h"
#include "common/base/io.h"

/* More than a cluster uses up, on average. So serial numbers that follow the clock stay ahead of
 * all that were handed out since the backup, also after other restores. */
enum {
    SERIALS_PER_MS = 1000
};

struct plan {
    char *folder, *conninfo;
    bool replace;
    char suffix[48]; /* for the names of what is set aside */
};

static struct plan read_plan(int argc, char **argv)
{
    struct plan plan = {0};
    read_options(argc, argv, 1, {"dir", .value = &plan.folder}, {"db", .value = &plan.conninfo},
                 {"replace", .given = &plan.replace});
    database_check_option(plan.conninfo);
    snprintf(plan.suffix, sizeof plan.suffix, "_before_%" PRId64, wall_clock_ms());
    return plan;
}

static void require_vacant(const struct home *home, const struct plan *plan, const char *name)
{
    AUTO_DAEMON struct daemon server = server_daemon(home);
    if (home->joined)
        die("this host has joined a cluster. Restore on the server's host");
    if (daemon_pid(&server))
        die("the cluster in %s is running. Stop it first, with `quiver down`", home->path);
    if (home->conf.server && !text_equal(home->conf.server, name))
        die("the backup is of cluster %s, and %s holds cluster %s. Name a new folder with --dir",
            name, home->path, home->conf.server);
    if (!plan->replace && (home->conf.server || database_is_private()))
        die("%s holds a cluster already. With --replace, its database is set aside", home->path);
}

static void set_aside(const struct home *home, const struct plan *plan, const char *path)
{
    AUTO_FREE char *aside = xasprintf("%s%s", path, plan->suffix);
    if (rename(path, aside) == 0)
        printf("Kept the former %s as %s/%s.\n", path, home->path, aside);
    else if (errno != ENOENT)
        die_errno("cannot set %s/%s aside", home->path, path);
}

static void put_file_back(const struct home *home, const struct plan *plan,
                          const struct archived_file *file, struct bytes saved)
{
    AUTO_BUF struct buf present = {0};
    if (read_file_at(AT_FDCWD, file->path, saved.size, &present) && present.size == saved.size &&
        memcmp(buf_text(&present), saved.data, saved.size) == 0)
        return;
    set_aside(home, plan, file->path);
    if (!replace_file_at(AT_FDCWD, file->path, saved.data, saved.size, file->mode, true))
        die_errno("cannot write %s/%s", home->path, file->path);
}

static void put_files_back(const struct home *home, const struct plan *plan,
                           const wire_value *files)
{
    for (const struct archived_file *file = archived_files; file->path; file++) {
        use_file_rights_of(file->is_services ? &home->service : &home->owner);
        if (get_bytes(files, file->path).data)
            put_file_back(home, plan, file, get_bytes(files, file->path));
    }
    use_file_rights_of(&home->owner);
}

/* The empty map under restore/ tells the next server that it follows a restore. */
static char *skip_ahead_statements(int64_t taken_ms, int64_t highest_id)
{
    int64_t now_ms = wall_clock_ms();
    AUTO_FREE char *skip_ids = skip_ids_statement(highest_id, now_ms - taken_ms);
    return xasprintf("%s; UPDATE quiver.writer SET lease_end = '-infinity',"
                     " epoch = greatest(epoch, %" PRId64 "),"
                     " next_accounting = greatest(next_accounting, %" PRId64 ");"
                     "INSERT INTO quiver.object (key, record) VALUES ('restore/', '\\x80')"
                     " ON CONFLICT (key) DO UPDATE SET record = excluded.record",
                     skip_ids, now_ms, now_ms * SERIALS_PER_MS);
}

/* Whether the site's database, if that is where the backup goes, holds a cluster. */
static bool site_is_occupied(const struct home *home, const struct plan *plan)
{
    AUTO_FREE char *conninfo = plan->conninfo ? xstrdup(plan->conninfo) : database_site(home);
    bool occupied = conninfo && dump_schema_version(home, conninfo);
    if (occupied && !plan->replace)
        die("the database holds a cluster already. With --replace, its schema is set aside");
    if (occupied && dump_is_leased(home, conninfo))
        die("a server is using the database, such as a standby that has taken over. Run `quiver "
            "down` on every head. If it has just died, its lease ends within 2 minutes");
    return occupied;
}

static void load(const struct home *home, const struct plan *plan, bool occupied, int script,
                 int64_t taken_ms)
{
    database_down(home);
    set_aside(home, plan, "db");
    set_aside(home, plan, HOME_OLD_DATABASE);
    database_choose(home, plan->conninfo);
    database_up(home);
    AUTO_FREE char *conninfo = database_conninfo(home);
    AUTO_FREE char *before = occupied
                                 ? xasprintf("ALTER SCHEMA quiver RENAME TO quiver%s", plan->suffix)
                                 : xstrdup("DROP SCHEMA IF EXISTS quiver RESTRICT");
    int64_t logged = highest_logged_id(home, taken_ms);
    int64_t stored = occupied ? dump_next_job(home, conninfo) : 0;
    AUTO_FREE char *after = skip_ahead_statements(taken_ms, logged > stored ? logged : stored);
    dump_load(home, conninfo, before, script, after);
    database_down(home);
    if (occupied)
        printf("Kept the former schema as quiver%s.\n", plan->suffix);
}

static int unpack(const struct home *home, const struct archive *archive)
{
    AUTO_CLOSE int dump = dump_scratch_file(home);
    if (!archive_copy_dump(archive, dump))
        die_errno("cannot unpack the backup in %s", home->path);
    return dump_to_script(home, dump);
}

static int restore(int argc, char **argv)
{
    struct plan plan = read_plan(argc, argv);
    AUTO_ARCHIVE struct archive archive = archive_open(argv[optind]);
    const wire_value *manifest = archive.manifest->body;
    int64_t taken_ms = get_int(manifest, "taken_ms", 0);
    if (taken_ms > wall_clock_ms())
        die("by this host's clock the backup is from the future. Set the clock first: it decides "
            "how many job ids are skipped");

    AUTO_HOME struct home home = home_create(plan.folder);
    require_vacant(&home, &plan, get_text(manifest, "server"));
    AUTO_FREE char *postgresql = postgresql_newest(&home);
    home.postgresql = postgresql;
    bool occupied = site_is_occupied(&home, &plan);
    AUTO_CLOSE int script = unpack(&home, &archive);

    home_write_file(HOME_RESTORING_FILE, "", 0644);
    home_write_file(CONF_STOPPED_FILE, "", 0644);
    load(&home, &plan, occupied, script, taken_ms);
    put_files_back(&home, &plan, get(manifest, "files"));
    AUTO_FREE char *exec = programs_place(&home);
    home_name_server(&home, get_text(manifest, "server"));
    home_write_conf(&home, exec);
    unlink(HOME_RESTORING_FILE);
    puts("Restored. After `quiver up`, nothing starts until every node has reported, and the jobs\n"
         "that may have run since the backup are held. `quiver status` says what is left to do.");
    return 0;
}

const struct subcommand restore_subcommand = {
    .name = "restore",
    .arguments = "[--dir D] [--db CONNINFO] [--replace] FILE",
    .summary = "Puts a backup into a new folder, or into a cluster that is down.",
    .details = DIR_HELP
    "  --db C    Restores into the site's PostgreSQL. The default is what the folder has used,\n"
    "            or else a private one.\n"
    "  --replace Goes on although a cluster is there. Its data is set aside, not deleted.\n",
    .run = restore,
};

#include "cmds/quiver/home.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmds/quiver/location.h"
#include "cmds/quiver/report.h"
#include "common/base/io.h"
#include "common/net/invitation.h"

#define SERVICE_ACCOUNT "quiver"

/* The system account `quiver`, which root makes if it is missing. */
static struct account service_account(const struct account *root)
{
    static const char *const useradd[] = {
        "/usr/sbin/useradd",         "--system",         "--user-group",  "--home-dir=/nonexistent",
        "--shell=/usr/sbin/nologin", "--comment=Quiver", SERVICE_ACCOUNT, NULL};
    AUTO_BUF struct buf output = {0};
    /* It may fail because another `up` has just made the account. */
    if (!getpwnam(SERVICE_ACCOUNT))
        run_to_end(&(struct launch){.argv = useradd, .account = root}, &output);
    const struct passwd *entry = getpwnam(SERVICE_ACCOUNT);
    if (!entry)
        die_quoting(buf_text(&output), "cannot create the account " SERVICE_ACCOUNT);
    if (entry->pw_uid == 0)
        die("the account " SERVICE_ACCOUNT " must not have root's user id");
    return account_from(entry);
}

static _Noreturn void report_no_cluster(const char *folder)
{
    if (errno == ENOENT)
        die("there is no cluster in %s. `quiver up` creates one", folder);
    die_errno("cannot open the cluster in %s", folder);
}

void home_read_conf(const char *folder, struct conf *conf)
{
    struct error err;
    AUTO_FREE char *path = location_of_any(folder);
    AUTO_FREE char *file = xasprintf("%s/" CONF_FILE_NAME, path);
    if (access(file, R_OK) != 0)
        report_no_cluster(path);
    if (!conf_load_file(conf, file, &err))
        die("%s", err.text);
}

static char *enter(const char *folder)
{
    char *path = chdir(folder) == 0 ? getcwd(NULL, 0) : NULL;
    if (!path)
        report_no_cluster(folder);
    return path;
}

static void require_own_cluster(const char *path)
{
    struct stat folder, lock;
    if (stat(".", &folder) != 0 || lstat(LOCK_FILE, &lock) != 0)
        report_no_cluster(path);
    if (folder.st_uid != geteuid() || lock.st_uid != geteuid()) {
        const struct passwd *entry =
            getpwuid(lock.st_uid == geteuid() ? folder.st_uid : lock.st_uid);
        die("the cluster in %s belongs to %s: run quiver as that user", path,
            entry ? entry->pw_name : "another user");
    }
    if (folder.st_mode & (S_IWGRP | S_IWOTH))
        die("other users may write in %s, so it cannot be trusted. See to that with chmod", path);
}

/* Takes over `path`, the working directory. */
static struct home load(char *path)
{
    struct error err;
    require_own_cluster(path);
    struct home home = {.path = path,
                        .conf_file = xasprintf("%s/" CONF_FILE_NAME, path),
                        .owner = own_account(),
                        .personal = geteuid() != 0,
                        .joined = access(HOST_FOLDER, F_OK) == 0,
                        .standby = access(STANDBY_FILE, F_OK) == 0,
                        .lock = -1};
    umask(022);
    home.service =
        home.personal || !home_has_server(&home) ? own_account() : service_account(&home.owner);
    /* Root's groups would otherwise add to the service account's rights. */
    if (!home.personal)
        setgroups(0, NULL);
    if (access(CONF_FILE_NAME, F_OK) == 0 && !conf_load_file(&home.conf, home.conf_file, &err))
        die("%s", err.text);
    return home;
}

struct home home_open(const char *folder)
{
    AUTO_FREE char *chosen = location_of_any(folder);
    return load(enter(chosen));
}

/* Neither a line of pbs.conf nor an entry of PATH could hold these. */
static void require_usable_name(const char *path)
{
    for (const char *c = path; *c; c++)
        if (*c == ':' || (unsigned char)*c < ' ')
            die("a cluster's folder cannot have a colon or a control character in its name: %s",
                path);
}

static void make_folder_and_parents(char *path)
{
    for (char *slash = path; slash;) {
        slash = strchr(slash + 1, '/');
        AUTO_FREE char *part = xmemdup(path, slash ? (size_t)(slash - path) : strlen(path));
        if (mkdir(part, 0755) != 0 && errno != EEXIST)
            die_errno("cannot create %s", part);
    }
}

/* Not if another `up` has just begun a cluster here. */
static void require_empty(const char *path)
{
    DIR *folder = opendir(".");
    if (!folder)
        die_errno("cannot read %s", path);
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        bool harmless =
            text_equal(name, ".") || text_equal(name, "..") || text_equal(name, "lost+found");
        if (!harmless && access(LOCK_FILE, F_OK) != 0)
            die("%s is not empty, and holds no cluster. Name a new or empty folder", path);
    }
    closedir(folder);
}

static void claim_empty_folder(const char *path)
{
    require_empty(path);
    if (chown(".", geteuid(), getegid()) != 0 || chmod(".", geteuid() == 0 ? 0755 : 0700) != 0)
        die_errno("cannot take over %s", path);
    /* Until now, its former owner could add to it. */
    require_empty(path);
    AUTO_CLOSE int lock = open(LOCK_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0)
        die_errno("cannot write in %s", path);
}

void home_make_folder(const char *path, const struct account *account, mode_t mode)
{
    if ((mkdir(path, mode) != 0 && errno != EEXIST) || chown(path, account->uid, account->gid) != 0)
        die_errno("cannot create %s in the cluster's folder", path);
}

/* Gives its absolute path. */
static char *enter_or_make(const char *folder)
{
    AUTO_FREE char *chosen = location_of_own(folder);
    require_usable_name(chosen);
    umask(022);
    make_folder_and_parents(chosen);
    char *path = enter(chosen);
    require_usable_name(path);
    if (access(LOCK_FILE, F_OK) != 0)
        claim_empty_folder(path);
    return path;
}

/* Takes over `path`. */
static struct home furnish(char *path)
{
    struct home home = load(path);
    home_lock(&home);
    home_make_folder("logs", &home.owner, 0711);
    home_make_folder("mom_priv", &home.owner, 0755);
    if (home_has_server(&home))
        home_make_folder("server_priv", &home.service, 0755);
    home_make_folder(CONF_SOCKET_FOLDER, &home.service, 0755);
    return home;
}

struct home home_create(const char *folder)
{
    return furnish(enter_or_make(folder));
}

struct home home_create_joined(const char *folder)
{
    char *path = enter_or_make(folder);
    require_own_cluster(path);
    if (access("server_priv", F_OK) == 0 && access(HOST_FOLDER, F_OK) != 0)
        die("%s holds a cluster of its own. Name another folder with --dir", path);
    if (mkdir(HOST_FOLDER, 0700) != 0 && errno != EEXIST)
        die_errno("cannot write in %s", path);
    return furnish(path);
}

void home_add_server(struct home *home)
{
    if (!home->personal) {
        account_free(&home->service);
        home->service = service_account(&home->owner);
    }
    home_make_folder("server_priv", &home->service, 0755);
    home_make_folder(CONF_SOCKET_FOLDER, &home->service, 0755);
}

void home_lock(struct home *home)
{
    home->lock = open(LOCK_FILE, O_RDONLY | O_CLOEXEC);
    if (home->lock < 0 || flock(home->lock, LOCK_EX) != 0)
        die_errno("cannot lock %s/" LOCK_FILE, home->path);
}

void home_require_restored(const struct home *home)
{
    if (access(HOME_RESTORING_FILE, F_OK) == 0)
        die("a restore into %s did not finish. Run `quiver restore --replace` again", home->path);
    if (access(HOME_OLD_DATABASE, F_OK) == 0)
        die("`quiver upgrade-db` did not finish in %s. Run it again", home->path);
}

void home_close(struct home *home)
{
    close_indirect(&home->lock);
    conf_free(&home->conf);
    account_free(&home->owner);
    account_free(&home->service);
    free(home->conf_file);
    free(home->path);
}

char *home_read_file(const char *path)
{
    const size_t most = 16 << 20;
    AUTO_BUF struct buf text = {0};
    if (read_file_at(AT_FDCWD, path, most, &text))
        return text_trim(buf_take(&text));
    if (errno != ENOENT)
        die_errno("cannot read %s in the cluster's folder", path);
    return NULL;
}

void home_write_file(const char *path, const char *text, mode_t mode)
{
    if (!replace_file_at(AT_FDCWD, path, text, strlen(text), mode, true))
        die_errno("cannot write %s in the cluster's folder", path);
}

static char *short_host_name(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    return xmemdup(host, strcspn(host, "."));
}

void home_write_conf(struct home *home, const char *exec)
{
    if (text_equal(home->conf.home, home->path) && text_equal(home->conf.exec, exec))
        return;
    /* The name is in every job's id, so it stays when the host's changes. */
    struct conf conf = {.home = xstrdup(home->path),
                        .exec = xstrdup(exec),
                        .server =
                            home->conf.server ? xstrdup(home->conf.server) : short_host_name()};
    conf_free(&home->conf);
    home->conf = conf;
    AUTO_FREE char *text = conf_format(&conf);
    home_write_file(CONF_FILE_NAME, text, 0644);
}

void home_name_server(struct home *home, const char *server)
{
    conf_free(&home->conf);
    home->conf.server = xstrdup(server);
}

bool open_to_all(const char *folder)
{
    AUTO_FREE char *path = xstrdup(folder);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        struct stat status;
        if (stat(path, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

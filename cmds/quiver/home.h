/* A cluster's folder, which docs/cluster.md lays out. Opening it makes it the working directory.
 *
 * The folder is its owner's, but db/, run/ and server_priv/ are the service account's. Root
 * touches what is in those only with that account's rights, and believes none of it. */
#pragma once

#include "cmds/quiver/spawn.h"
#include "common/net/conf.h"

/* Exists from when a restore first changes the folder until it has finished. */
#define HOME_RESTORING_FILE "restoring"

/* What db/ is called while `quiver upgrade-db` fills a new one. */
#define HOME_OLD_DATABASE "db_upgrading"

struct home {
    char *path, *conf_file; /* absolute */
    struct conf conf;       /* zeroed until a first `up` has written it */
    struct account owner;   /* runs this command and the agents */
    struct account service; /* runs the database and the server */
    bool personal;          /* the two are the same ordinary user */
    bool joined;            /* to another host's cluster */
    bool standby; /* joined, but with a server of its own. Without, `service` is just `owner` */
    const char *postgresql; /* the folder of its programs, where a command has chosen them */
    int lock;
};

#define AUTO_HOME __attribute__((cleanup(home_close)))

/* `folder` is what --dir gave, or NULL: see location.h. */

/* Reads the settings of anyone's cluster. */
void home_read_conf(const char *folder, struct conf *conf);

/* Enters the caller's own cluster. */
struct home home_open(const char *folder);

/* The same, locked, after making whatever is missing of the folders and the service account. */
struct home home_create(const char *folder);

/* The same, for a host that is to join another's cluster. */
struct home home_create_joined(const char *folder);

/* Gives a joined host's home what a server needs. */
void home_add_server(struct home *home);

static inline bool home_has_server(const struct home *home)
{
    return !home->joined || home->standby;
}

/* Waits for any other `up` or `down`, and keeps them out until the home is closed. */
void home_lock(struct home *home);
void home_close(struct home *home);

/* Ends the command if a restore or an upgrade of the database was cut short here. */
void home_require_restored(const struct home *home);

void home_write_conf(struct home *home, const char *exec);

/* Takes effect with the next home_write_conf. */
void home_name_server(struct home *home, const char *server);

void home_write_file(const char *path, const char *text, mode_t mode);
void home_make_folder(const char *path, const struct account *account, mode_t mode);

/* Whether every user may enter the folder at this absolute path. */
bool open_to_all(const char *folder);

/* The text of a file, trimmed, or NULL if there is none. The caller frees it. */
char *home_read_file(const char *path);

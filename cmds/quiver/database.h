/* The cluster's database: a private PostgreSQL in db/, or the site's. */
#pragma once

#include "cmds/quiver/home.h"

bool database_is_private(void);

/* Records where the server finds its database. NULL keeps the earlier choice, and chooses a
 * private one for a new cluster. */
void database_choose(const struct home *home, const char *conninfo);

/* The caller frees these three. The first is NULL unless the site's database was chosen. */
char *database_site(const struct home *home);
char *database_conninfo(const struct home *home);
char *database_programs(const struct home *home); /* the folder of PostgreSQL's */

/* The major version of PostgreSQL that made the private database, or 0 if there is none. */
int64_t database_version(const struct home *home);

/* Both do nothing with the site's database. `up` returns when it takes connections. */
void database_up(const struct home *home);
void database_down(const struct home *home);

/* Trims the value of --db, which may be NULL, and refuses an empty one. */
void database_check_option(char *conninfo);

/* The programs that a cluster runs: those beside this one. */
#pragma once

#include "cmds/quiver/home.h"

/* The folder of this program, with links resolved. The caller frees it. */
char *own_folder(void);

/* Gives the folder whose bin/ holds them, for PBS_EXEC; the caller frees it. If some of the
 * cluster's users could not run them where they are, that is the home, with fresh copies. */
char *programs_place(const struct home *home);

/* Their folder, as seen from the home: the service account may be unable to reach that from /. */
char *programs_folder(const struct home *home);

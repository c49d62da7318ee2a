/* `quiver import FILE`: takes over an OpenPBS site's configuration. */
#pragma once

/* `argv[0]` is the subcommand's name. Gives the exit status. */
int import_main(int argc, char **argv);

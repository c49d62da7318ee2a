/* quiver simulate. The work is another program's, which links the scheduler and so Python. */
#include <unistd.h>

#include "cmds/quiver/programs.h"
#include "cmds/quiver/report.h"
#include "cmds/quiver/subcommand.h"

static int simulate(UNUSED int argc, char **argv)
{
    AUTO_FREE char *folder = own_folder();
    AUTO_FREE char *program = xasprintf("%s/quiver-simulate", folder);
    execv(program, argv);
    die_errno("cannot run %s", program);
}

const struct subcommand simulate_subcommand = {
    .name = "simulate",
    .summary = "Replays a trace of jobs, to show what a policy or job sets would do.",
    .run = simulate,
};

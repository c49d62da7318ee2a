#include "cmds/jobs/control.h"

static const char help[] =
    "usage: qhold [-h hold_list] job_identifier...\n"
    "       qhold --version\n"
    "\n"
    "Keeps jobs or subjobs from starting. A job that is running goes on.\n"
    "  -h LIST  any of u (the owner's, and the default), o (an operator's), s (a manager's)\n";

int main(int argc, char **argv)
{
    return change_holds(SCHEMA(hold_request), argc, argv, help);
}

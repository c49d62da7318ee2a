#include "cmds/jobs/control.h"

static const char help[] = "usage: qrls [-h hold_list] job_identifier...\n"
                           "       qrls --version\n"
                           "\n"
                           "Releases holds on jobs.\n"
                           "  -h LIST  which ones: any of u (the default), o and s\n";

int main(int argc, char **argv)
{
    return change_holds(SCHEMA(release_request), argc, argv, help);
}

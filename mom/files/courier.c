#include "mom/files/courier.h"

#include <spawn.h>
#include <unistd.h>

#include "common/io.h"
#include "common/log.h"
#include "common/spawn.h"
#include "mom/layout.h"

void serve_files(UNUSED struct shepherds *shepherds, int fd, const wire_value *header)
{
    AUTO_FREE char *folder = program_folder();
    AUTO_CLOSE int stream = fd;
    if (!folder)
        return;
    AUTO_FREE char *program = xasprintf("%s/" COURIER_PROGRAM, folder);
    const char *arguments[COURIER_ARGUMENT_COUNT + 1] = {
        program,
        [COURIER_OWNER] = get_text(header, "user"),
        [COURIER_GROUP] = get_text(header, "group"),
        [COURIER_SYSTEM] = get_bool(header, "system") ? "system" : "",
        [COURIER_WHAT] = get_text(header, "what"),
        [COURIER_PATH] = get_text(header, "path"),
    };
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, stream, STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int failure = posix_spawn(NULL, program, &files, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    if (failure)
        log_line("cannot start %s: %s", program, strerror(failure));
}

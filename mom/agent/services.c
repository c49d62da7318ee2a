#include "mom/agent/services.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/spawn.h"
#include "common/proto/services.h"
#include "mom/layout.h"

static void start_courier(int stream, struct files_header header)
{
    AUTO_FREE char *folder = program_folder();
    AUTO_FREE char *program = xasprintf("%s/" COURIER_PROGRAM, folder ? folder : "");
    const char *arguments[COURIER_ARGUMENT_COUNT + 1] = {
        program,
        [COURIER_OWNER] = header.caller.user,
        [COURIER_GROUP] = header.group,
        [COURIER_SYSTEM] = header.system ? "system" : "",
        [COURIER_WHAT] = header.what,
        [COURIER_PATH] = header.path,
    };
    if (!folder || spawn_with((char *const *)arguments, stream, STDIN_FILENO) < 0)
        log_line("cannot start %s: %s", program, strerror(errno));
}

void services_serve(struct shepherds *shepherds, int fd, const wire_value *header)
{
    AUTO_CLOSE int stream = fd;
    const char *service = READ(service_header, header).service;
    bool of_run = text_equal(service, "task") || text_equal(service, "terminal");
    struct error err;
    if (!of_run && !text_equal(service, "files"))
        log_line("a stream asks for the unknown service %s", service ? service : "");
    else if (!schema_check(of_run ? SCHEMA(run_stream_header) : SCHEMA(files_header), header, &err))
        log_line("closing a stream to the service %s: %s", service, err.text);
    else if (of_run)
        shepherds_pass_stream(shepherds, stream, header);
    else
        start_courier(stream, READ(files_header, header));
}

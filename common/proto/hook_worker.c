#include "common/proto/hook_worker.h"

#include <errno.h>

#include "common/base/log.h"
#include "common/base/spawn.h"

enum {
    WORKER_FD = 3
};

pid_t hook_worker_spawn(const char *folder, const char *home, int socket)
{
    AUTO_FREE char *own_folder = folder ? NULL : program_folder();
    folder = folder ? folder : own_folder;
    AUTO_FREE char *path = xasprintf("%s/pbs_hook_worker", folder ? folder : "");
    pid_t pid = spawn_with((char *[]){path, (char *)home, NULL}, socket, WORKER_FD);
    if (pid < 0)
        log_line("cannot start %s: %s", path, strerror(errno));
    return pid;
}

bool hook_answer_check(const wire_value *answer, const struct schema *verdict, struct error *err)
{
    return schema_check(SCHEMA(hook_answer), answer, err) && schema_check(verdict, answer, err) &&
           schema_check(SCHEMA(hook_report), READ(hook_answer, answer).report, err);
}

struct message *hook_worker_failure(int64_t ask, const char *why)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    error_set(&err, E_HOOK, "", "request rejected as %s. Please inform Admin", why);
    put_error(BEGIN_PART(&out, NULL, call, {ask}), &err);
    put_end(&out);
    return message_decode(out.buf.data, out.buf.size, &err);
}

#include "cmds/status/qstat_script.h"

#include "common/proto/recall.h"

void qstat_print_script(struct qstat *qstat)
{
    const char *id = qstat->operands[0];
    struct error err;
    BEGIN_QUERY(&qstat->client, script_request, {id});
    AUTO_MESSAGE struct message *reply = cli_call(&qstat->client, SCHEMA(script_reply), &err);
    struct bytes script = reply ? READ(script_reply, reply->body).script : (struct bytes){0};
    if (!reply)
        output_failure(&qstat->output, error_exit_status(err.code), "qstat: %s %s", err.text, id);
    else if (!script.data)
        output_failure(&qstat->output, 1, "qstat: %s has no script. qstat -xf shows its command",
                       id);
    else
        buf_add(&qstat->output.out, script.data, script.size);
}

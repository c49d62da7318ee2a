/* pbs_checker: vets users' expressions for the server, which runs no Python itself. */
#include <unistd.h>

#include "common/log.h"
#include "hooks/confine.h"
#include "hooks/nfilter.h"

enum {
    MEMORY_LIMIT = 512 << 20
};

static void answer(const wire_value *request, const resource_table *resources, struct writer *out)
{
    struct error err;
    struct expr *filter = nfilter_compile(get_text(request, "filter"), resources, EXPR_TYPED, &err);
    frame_begin(out, "answer");
    put_int(out, "ask", get_int(request, "ask", 0));
    if (!filter)
        put_error(out, &err);
    frame_end(out);
    expr_free(filter);
}

int main(void)
{
    resource_table resources = resources_create();
    struct writer out = {0};
    struct error err;
    log_open("pbs_checker");
    expr_start();
    confine(MEMORY_LIMIT);
    frame_begin(&out, "ready");
    frame_end(&out);
    while (wire_send(SERVER_SOCKET, &out, &err)) {
        AUTO_MESSAGE struct message *message = wire_receive(SERVER_SOCKET, &err);
        if (!message)
            break;
        if (text_equal(message->op, "resources"))
            resources_update(&resources, get(message->body, "definitions"));
        else if (text_equal(message->op, "check"))
            answer(message->body, &resources, &out);
    }
    log_line("leaving, since the server has gone (%s)", err.text);
    _exit(0);
}

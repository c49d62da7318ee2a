#include "mom/agent/services.h"

#include <unistd.h>

#include "common/log.h"
#include "mom/files/courier.h"

static const struct service {
    const char *name;
    void (*serve)(struct shepherds *shepherds, int fd, const wire_value *header);
} services[] = {
    {"files", serve_files},
    {"task", shepherds_pass_stream},
    {"terminal", shepherds_pass_stream},
    {NULL, NULL},
};

void services_serve(struct shepherds *shepherds, int fd, const wire_value *header)
{
    for (const struct service *service = services; service->name; service++) {
        if (text_equal(service->name, get_str(header, "service"))) {
            service->serve(shepherds, fd, header);
            return;
        }
    }
    log_line("a stream asks for the unknown service %s", get_text(header, "service"));
    close(fd);
}

#include "mom/assignment.h"

#include <unistd.h>

#include "common/base/io.h"
#include "mom/descriptor.h"

enum {
    MAX_PACKET_SIZE = 512
};

bool assignment_send(int control, const struct assignment *assignment)
{
    AUTO_WRITER struct writer out = {0};
    const int files[] = {assignment->record, assignment->socket};
    PUT_PART(&out, NULL, assignment_packet, {assignment->duty, assignment->key});
    return descriptor_send(control, writer_bytes(&out), files,
                           assignment->duty == DUTY_PREPARE ? 0 : COUNT_OF(files)) > 0;
}

bool assignment_receive(int control, struct assignment *assignment)
{
    char packet[MAX_PACKET_SIZE];
    descriptors files = {0};
    struct error err;
    ssize_t size = descriptor_receive(control, packet, sizeof packet, &files);
    AUTO_MESSAGE struct message *map = size > 0 ? message_decode(packet, (size_t)size, &err) : NULL;
    *assignment = (struct assignment){
        .duty = (enum duty)READ(assignment_packet, map ? map->body : NULL).duty,
        .record = files.count > 0 ? files.items[0] : -1,
        .socket = files.count > 1 ? files.items[1] : -1,
    };
    vec_free(&files);
    return map && (assignment->duty == DUTY_PREPARE ||
                   (run_key_get(map->body, &assignment->key) && assignment->socket >= 0));
}

void assignment_ask(int control)
{
    write_all(control, "?", 1);
}

bool assignment_is_wanted(int control)
{
    char packet;
    return read(control, &packet, sizeof packet) > 0;
}

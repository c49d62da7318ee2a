#include "mom/descriptor.h"

#include <assert.h>
#include <sys/socket.h>

enum {
    MAX_DESCRIPTORS = 2
};

struct envelope {
    struct msghdr header;
    struct iovec contents;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
};

static struct msghdr *envelope_open(struct envelope *envelope, void *bytes, size_t size)
{
    *envelope = (struct envelope){
        .header = {.msg_iov = &envelope->contents,
                   .msg_iovlen = 1,
                   .msg_control = envelope->control,
                   .msg_controllen = sizeof envelope->control},
        .contents = {bytes, size},
    };
    return &envelope->header;
}

ssize_t descriptor_send(int socket, struct bytes bytes, const int *fds, size_t count)
{
    assert(count <= MAX_DESCRIPTORS);
    struct envelope envelope;
    struct msghdr *header = envelope_open(&envelope, (void *)bytes.data, bytes.size);
    struct cmsghdr *control = CMSG_FIRSTHDR(header);
    control->cmsg_len = CMSG_LEN(count * sizeof *fds);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), fds, count * sizeof *fds);
    header->msg_controllen = CMSG_SPACE(count * sizeof *fds);
    return sendmsg(socket, header, 0);
}

ssize_t descriptor_receive(int socket, void *bytes, size_t size, descriptors *received)
{
    struct envelope envelope;
    struct msghdr *header = envelope_open(&envelope, bytes, size);
    ssize_t count = recvmsg(socket, header, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *control = count > 0 ? CMSG_FIRSTHDR(header) : NULL;
    for (size_t at = 0; control && CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
        int fd;
        memcpy(&fd, CMSG_DATA(control) + at, sizeof fd);
        vec_push(received, fd);
    }
    if (count > 0 && header->msg_flags & MSG_CTRUNC)
        vec_push(received, -1);
    return count;
}

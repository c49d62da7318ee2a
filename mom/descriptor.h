/* Passing a descriptor along with bytes on a Unix socket. */
#pragma once

#include <sys/types.h>

#include "common/wire.h"

/* As write does. The descriptor goes with the first byte, and stays open here. */
ssize_t descriptor_send(int socket, struct bytes bytes, int fd);

typedef VEC(int) descriptors;

/* As read does. Adds a descriptor that came with the bytes, or -1 if there was no room for it. */
ssize_t descriptor_receive(int socket, void *bytes, size_t size, descriptors *received);

/* Carries a process's standard input, output and error over a stream that may break and be
 * replaced. Each end keeps what it has sent until the other has passed it on, so no byte is lost or
 * repeated, and a slow reader holds up the writer. It waits for nothing itself: its user polls what
 * stdio_relay_watch names, and calls stdio_relay_step. Programs that use it ignore SIGPIPE. */
#pragma once

#include <poll.h>

#include "common/proto/stdio_frames.h"

enum {
    STDIO_RELAY_FILES = 3,
    STDIO_RELAY_WATCHES = STDIO_RELAY_FILES + 1,
};

enum stdio_relay_side {
    STDIO_RELAY_CALLER,  /* reads file 0, writes 1 and 2, and closes none of them */
    STDIO_RELAY_PROCESS, /* the reverse, and closes each when it is done with it */
};

/* Set the first five, with `stream` -1, and zero the rest. */
struct stdio_relay {
    enum stdio_relay_side side;
    int files[STDIO_RELAY_FILES]; /* -1 for none */
    int stream;

    /* For a note at once, and for `exit` after all that was sent before it. */
    void (*hear)(void *context, const struct message *message);
    void *context;

    bool greeted; /* the other end has been heard from */
    struct buf in, out;
    struct buf kept; /* frames from number `confirmed` up to `sent` */
    int64_t confirmed, sent;
    VEC(struct message *) arrived; /* frames from number `passed` on */
    size_t arrived_size, written;  /* the second, of the oldest */
    int64_t passed;
};

void stdio_relay_free(struct stdio_relay *relay);

/* Takes the stream, in place of any earlier one. */
void stdio_relay_attach(struct stdio_relay *relay, int stream);

void stdio_relay_watch(const struct stdio_relay *relay, struct pollfd watches[STDIO_RELAY_WATCHES]);
void stdio_relay_step(struct stdio_relay *relay, const struct pollfd watches[STDIO_RELAY_WATCHES]);

/* Sends a frame that overtakes the data, and is lost if the stream is broken. */
#define STDIO_RELAY_NOTE(relay, tag, ...)                                                          \
    stdio_relay_note(relay, SCHEMA(tag), (struct tag[]){__VA_ARGS__})

void stdio_relay_note(struct stdio_relay *relay, const struct schema *schema, const void *value);

/* Sends `exit`. Call it once, when stdio_relay_has_read_all. `text` may be NULL. */
void stdio_relay_send_exit(struct stdio_relay *relay, int64_t status, const char *text);

bool stdio_relay_has_read_all(const struct stdio_relay *relay);
bool stdio_relay_is_confirmed(const struct stdio_relay *relay);

/* Carries a process's standard input, output and error over a stream that may break and be
 * replaced. Each end keeps what it has sent until the other has passed it on, so no byte is lost or
 * repeated, and a slow reader holds up the writer. It waits for nothing itself: its user polls what
 * tether_watch names, and calls tether_step. Programs that use it ignore SIGPIPE. */
#pragma once

#include <poll.h>

#include "common/wire.h"

enum {
    TETHER_FILES = 3,
    TETHER_WATCHES = TETHER_FILES + 1,
};

enum tether_side {
    TETHER_CALLER,  /* reads file 0, writes 1 and 2, and closes none of them */
    TETHER_PROCESS, /* the reverse, and closes each when it is done with it */
};

/* Set the first five, with `stream` -1, and zero the rest. */
struct tether {
    enum tether_side side;
    int files[TETHER_FILES]; /* -1 for none */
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

void tether_free(struct tether *tether);

/* Takes the stream, in place of any earlier one. */
void tether_attach(struct tether *tether, int stream);

void tether_watch(const struct tether *tether, struct pollfd watches[TETHER_WATCHES]);
void tether_step(struct tether *tether, const struct pollfd watches[TETHER_WATCHES]);

/* Sends a whole frame that overtakes the data, and is lost if the stream is broken. */
void tether_note(struct tether *tether, const struct writer *frame);

/* Sends `exit`. Call it once, when tether_has_read_all. `text` may be NULL. */
void tether_send_exit(struct tether *tether, int64_t status, const char *text);

bool tether_has_read_all(const struct tether *tether);
bool tether_is_confirmed(const struct tether *tether);

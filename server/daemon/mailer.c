/* Hands mail to the host's sendmail, off the loop and without a shell. Jobs' owners take turns. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <unistd.h>
#include <utlist.h>

#include "common/io.h"
#include "common/log.h"
#include "common/offload.h"
#include "common/spawn.h"
#include "server/daemon/daemon.h"

enum {
    /* One at a time, but one that hangs does not hold up the rest for good. */
    PATIENCE_MS = 5000,
    MAX_WAITING = 10000, /* for one owner */
};

/* One owner's mail. It lasts while any waits. */
struct tray {
    VEC(struct mail *) waiting;
    struct tray *prev, *next;
};

struct mailer {
    struct offload *thread;
    struct tray *trays;   /* the first is next */
    struct mail *sending; /* the thread's, until go_on */
};

static pid_t start_mailer(const struct mail *mail, int text)
{
    VEC(char *) argv = {0};
    char *const first[] = {mail->mailer, "-f", mail->sender};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        vec_push(&argv, first[i]);
    vec_each(recipient, &mail->recipients)
        vec_push(&argv, *recipient);
    vec_push(&argv, NULL);
    pid_t pid = spawn_with(argv.items, text, STDIN_FILENO);
    vec_free(&argv);
    return pid;
}

static void send_mail(void *task)
{
    const struct mail *mail = ((const struct mailer *)task)->sending;
    AUTO_CLOSE int text = memfd_create("mail", MFD_CLOEXEC);
    bool written = text >= 0 && write_all(text, mail->text, strlen(mail->text)) &&
                   lseek(text, 0, SEEK_SET) == 0;
    pid_t pid = written ? start_mailer(mail, text) : -1;
    if (pid < 0) {
        log_line("cannot send mail through %s: %s", mail->mailer, strerror(errno));
    } else {
        AUTO_CLOSE int process = pidfd_open(pid, 0);
        if (process >= 0)
            poll(&(struct pollfd){.fd = process, .events = POLLIN}, 1, PATIENCE_MS);
    }
}

static struct mail *take_next(struct mailer *mailer)
{
    struct tray *tray = mailer->trays;
    if (!tray)
        return NULL;
    struct mail *mail = tray->waiting.items[0];
    vec_remove(&tray->waiting, 0);
    DL_DELETE(mailer->trays, tray);
    if (tray->waiting.count) {
        DL_APPEND(mailer->trays, tray);
    } else {
        vec_free(&tray->waiting);
        free(tray);
    }
    return mail;
}

static void go_on(void *task)
{
    struct mailer *mailer = task;
    mail_free(mailer->sending);
    mailer->sending = take_next(mailer);
    if (mailer->sending && mailer->thread)
        offload_run(mailer->thread, send_mail, go_on, mailer);
}

struct mailer *mailer_create(struct ev_loop *loop)
{
    struct mailer *mailer = NEW(struct mailer);
    mailer->thread = offload_create(loop);
    return mailer;
}

void mailer_send(struct mailer *mailer, struct mail *mail)
{
    struct tray *tray = mailer->trays;
    while (tray && !text_equal(tray->waiting.items[0]->owner, mail->owner))
        tray = tray->next;
    if (!tray) {
        tray = NEW(struct tray);
        DL_APPEND(mailer->trays, tray);
    }
    if (tray->waiting.count == MAX_WAITING) {
        log_sparingly("dropping a mail for %s, who has %d waiting", mail->owner, MAX_WAITING);
        mail_free(mail);
        return;
    }
    vec_push(&tray->waiting, mail);
    if (!mailer->sending)
        go_on(mailer);
}

void mailer_destroy(struct mailer *mailer)
{
    struct offload *thread = mailer->thread;
    mailer->thread = NULL;
    offload_destroy(thread);
    for (; mailer->sending; go_on(mailer))
        send_mail(mailer);
    free(mailer);
}

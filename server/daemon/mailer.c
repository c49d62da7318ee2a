/* Hands mail to the host's sendmail, off the loop and without a shell. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "common/io.h"
#include "common/log.h"
#include "common/offload.h"
#include "common/spawn.h"
#include "server/daemon/daemon.h"

enum {
    /* One at a time, but one that hangs does not hold up the rest for good. */
    PATIENCE_MS = 5000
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
    struct mail *mail = task;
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
    mail_free(mail);
}

void mailer_send(struct daemon *daemon, struct mail *mail)
{
    offload_run(daemon->mailer, send_mail, NULL, mail);
}

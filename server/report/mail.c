#include "server/report/mail.h"

#include <inttypes.h>

#include "server/model/ends.h"
#include "server/report/comment.h"
#include "server/report/preemption_words.h"
#include "server/report/usage.h"
#include "server/store/outbox.h"

enum mail_occasion {
    MAIL_BEGIN,
    MAIL_END,
    MAIL_ABORT,   /* the system ended it */
    MAIL_DELETED, /* by someone other than the owner */
    MAIL_TROUBLE, /* it could not start */
};

static const struct {
    const char *points, *headline;
} occasions[] = {
    [MAIL_BEGIN] = {"b", "Begun execution"},
    [MAIL_END] = {"e", "Execution terminated"},
    [MAIL_ABORT] = {"ae", "Aborted by PBS Server"},
    [MAIL_DELETED] = {"ae", "Aborted by PBS Server"},
    [MAIL_TROUBLE] = {"a", "The job could not start"},
};

static char *describe(struct server *server, const struct job *job, const struct run *run)
{
    AUTO_FREE char *comment = job_comment(server, job, run ? run->index : INDEX_NONE, run);
    struct buf text = {0};
    if (comment) {
        /* Within the length of a line that every mail server takes. */
        comment[strnlen(comment, 200)] = '\0';
        text_add_printable(&text, comment);
    }
    return buf_take(&text);
}

static void add_status(struct buf *text, struct end_facts end)
{
    buf_printf(text, "Outcome: %s\nExit_status=%" PRId64 "\n", end_words_of(end).text, end.status);
}

static void add_details(struct buf *text, const struct job *job, const struct run *run,
                        enum mail_occasion occasion, const char *comment)
{
    if (job->deleted_by && !run)
        buf_printf(text, "Job to be deleted at request of %s\n", job->deleted_by);
    bool preempted = occasion == MAIL_DELETED && !job->array && end_of_run(job->runs).preempted;
    AUTO_FREE char *fate = preempted ? preemption_phrase(job->runs) : NULL;
    if (fate)
        buf_printf(text, "Job %s\n", fate);
    if (*comment)
        buf_printf(text, "%s\n", comment);
    if (occasion == MAIL_END && !run)
        add_status(text, end_of_job(job));
    if (!run || run->state != RUN_ENDED)
        return;
    struct usage_list used = usage_list(run);
    add_status(text, end_of_run(run));
    vec_each(item, &used)
        buf_printf(text, "resources_used.%s=%s\n", item->name, item->text);
}

/* Without a run, it is about the job as a whole. */
static void mail_about(struct server *server, const struct job *job, const struct run *run,
                       enum mail_occasion occasion)
{
    const char *points = job_attribute(job, JOB_MAIL_POINTS);
    bool about_subjob = run && run->index >= 0 && occasion != MAIL_TROUBLE;
    if (!strpbrk(points, occasions[occasion].points) || (about_subjob && !strchr(points, 'j')))
        return;

    const char *users = job_attribute(job, JOB_MAIL_USERS);
    /* A directory's account, such as eve@ad.example.org, is an address as it is. */
    AUTO_FREE char *owner =
        strchr(job->owner.user, '@') ? xstrdup(job->owner.user) : identity_format(&job->owner);
    AUTO_FREE char *id = job_id(server, job, run ? run->index : INDEX_NONE);
    AUTO_FREE char *comment = describe(server, job, occasion == MAIL_TROUBLE ? NULL : run);
    struct mail *mail = NEW(struct mail);
    struct buf text = {0};
    mail->owner = xstrdup(job->owner.user);
    mail->mailer = xstrdup(server_setting(server, "mailer"));
    mail->sender = xstrdup(server_setting(server, "mail_from"));
    mail->recipients = text_split(users ? users : owner, ',');
    buf_printf(&text, "To: %s\nSubject: PBS JOB %s\nAuto-Submitted: auto-generated\n\n",
               users ? users : owner, id);
    buf_printf(&text, "PBS Job Id: %s\nJob Name:   %s\n%s\n", id, job_attribute(job, JOB_NAME),
               occasions[occasion].headline);
    add_details(&text, job, run, occasion, comment);
    mail->text = buf_take(&text);
    if (occasion != MAIL_BEGIN && occasion != MAIL_END)
        mail->summary = xasprintf("%s (%s): %s", id, job_attribute(job, JOB_NAME),
                                  *comment ? comment : occasions[occasion].headline);
    mail->is_consequence = occasion == MAIL_ABORT && !run;
    mail->is_unasked =
        !users && text_equal(points, "a") && !props_get(server_settings(server), "mailer");
    outbox_mail(server, mail);
}

void mail_on_event(struct server *server, const struct event *event)
{
    const struct job *job = event->job;
    const struct run *run = event->run;
    switch (event->kind) {
    case EVENT_ARRAY_BEGUN:
    case EVENT_RUN_STARTED:
        mail_about(server, job, run, MAIL_BEGIN);
        break;
    case EVENT_RUN_GIVEN_UP:
        mail_about(server, job, run, MAIL_TROUBLE);
        break;
    case EVENT_RUN_ENDED:
        mail_about(server, job, run, run->exit_status < 0 ? MAIL_ABORT : MAIL_END);
        break;
    case EVENT_JOB_ABORTED:
    case EVENT_JOB_EVICTED:
        mail_about(server, job, NULL, MAIL_ABORT);
        break;
    case EVENT_JOB_TAKEN_AWAY:
        mail_about(server, job, run, MAIL_DELETED);
        break;
    case EVENT_JOB_FINISHED:
        if (job->array && job_ever_ran(job))
            mail_about(server, job, NULL, MAIL_END);
        break;
    default:
        break;
    }
}

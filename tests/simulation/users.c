#include "tests/simulation/users.h"

#include "tests/simulation/grants.h"
#include "tests/simulation/head.h"
#include "tests/simulation/network.h"
#include "tests/simulation/requests.h"
#include "tests/simulation/shepherds.h"
#include "tests/simulation/site.h"

enum {
    USER_COUNT = 4,
    MAX_LIVE_JOBS = 10,
    MAX_MEMBERS = 30,
};

static struct user {
    struct command command;
    mailbox request; /* the one message */
    int64_t token[2], attempt;
    struct connection *connection;
} users[USER_COUNT];

static struct user *idle_user(void)
{
    for (struct user *user = users; user < users + USER_COUNT; user++)
        if (!user->command.request)
            return user;
    return NULL;
}

bool users_are_idle(void)
{
    for (const struct user *user = users; user < users + USER_COUNT; user++)
        if (user->command.request)
            return false;
    return true;
}

static bool begin(const struct request *request, struct job *job, int64_t value)
{
    static int64_t commands;
    struct user *user = idle_user();
    AUTO_WRITER struct writer out = {0};
    bool exclusive = job && request->exclusive;
    if (!user || (exclusive && job->busy))
        return false;
    if (exclusive)
        job->busy = true;
    *user = (struct user){.command = {request, job, INDEX_NONE, value}, .token = {0, ++commands}};
    frame_begin(&out, request->schema->op);
    request->write(&user->command, &out);
    frame_end(&out);
    mailbox_add(&user->request, writer_bytes(&out));
    return true;
}

static void send_attempt(struct user *user)
{
    AUTO_WRITER struct writer out = {0};
    const struct message *request = user->request.items[0];
    frame_begin(&out, request->op);
    wire_each(field, as_map(request->body))
        if (!text_equal(wire_key(field), "op"))
            put_value(&out, wire_key(field), &field->val);
    PUT_FIELDS(
        &out, request_header,
        {.token = {(const char *)user->token, sizeof user->token}, .attempt = user->attempt});
    frame_end(&out);
    user->attempt++;
    user->connection = connection_open(
        user->command.request == &pbs_rsub_ordinary ? CALLER_ORDINARY_USER : CALLER_USER, "user");
    connection_send(user->connection, &out);
}

static void take_reply(struct user *user)
{
    struct command *command = &user->command;
    AUTO_MESSAGE struct message *reply =
        mailbox_take(&user->connection->to_caller, "server", user->connection->name);
    if (command->request->replied)
        command->request->replied(command, reply->body);
    if (command->request->exclusive)
        command->job->busy = false;
    command->request = NULL;
    mailbox_clear(&user->request);
    connection_caller_leaves(&user->connection);
}

static bool attend(struct user *user)
{
    if (user->command.request && !user->connection && head_is_up())
        send_attempt(user);
    else if (user->connection && user->connection->to_caller.count)
        take_reply(user);
    else if (user->connection && connection_is_over(user->connection))
        connection_caller_leaves(&user->connection);
    else
        return false;
    return true;
}

bool users_wait(void)
{
    if (!site_is_set_up() && users_are_idle())
        return begin(&qmgr, NULL, 0);
    if (site_lacks_script() && users_are_idle())
        return begin(&qmgr_import, NULL, 0);
    int64_t first = roll(USER_COUNT);
    for (int i = 0; i < USER_COUNT; i++)
        if (attend(&users[(first + i) % USER_COUNT]))
            return true;
    return false;
}

/* The worst moment is while a job is on its way to a node, or back. */
static struct job *pick_job(void)
{
    struct job *job = NULL;
    if (shepherds.count && one_in(3))
        job = job_with_id(shepherds.items[roll((int64_t)shepherds.count)]->key.job);
    else if (jobs.count && one_in(3))
        job = jobs.items[jobs.count - 1];
    for (int tries = 0; jobs.count && tries < 5 && (!job || (tries && job->finished)); tries++)
        job = jobs.items[roll((int64_t)jobs.count)];
    return job && job->acknowledged ? job : NULL;
}

static struct job *pick_paused_job(void)
{
    struct job *job = NULL;
    vec_each(shepherd, &shepherds)
        if ((*shepherd)->suspended && (!job || one_in(2)))
            job = job_with_id((*shepherd)->key.job);
    return job ? job : pick_job();
}

static size_t count_live_jobs(void)
{
    size_t count = 0;
    vec_each(job, &jobs)
        count += (*job)->id && !(*job)->finished;
    return count;
}

/* An array's subjobs may leave a member that is taken away, so only other jobs lose members. */
static bool suits(const struct request *request, const struct job *job)
{
    bool adds = request == &qsub_join || request == &qalter_members;
    bool takes = request == &qdel_member || request == &qalter_members;
    return !(adds && job->members > MAX_MEMBERS) && !(takes && job->subjobs);
}

/* NULL if the site lacks the feature that is drawn. */
static const struct request *special_request(void)
{
    static const struct {
        enum feature feature;
        const struct request *request;
    } specials[] = {
        {FEATURE_SUSPENSION, &qsig_suspend}, {FEATURE_SUSPENSION, &qsig_resume},
        {FEATURE_RUN_LIMITS, &qmgr_limit},   {FEATURE_QRUN, &qrun},
        {FEATURE_RESERVATIONS, &pbs_rsub},   {FEATURE_RESERVATIONS, &pbs_rsub_ordinary},
        {FEATURE_RESERVATIONS, &pbs_rdel},
    };
    size_t drawn = (size_t)roll(COUNT_OF(specials));
    return site_has(specials[drawn].feature) ? specials[drawn].request : NULL;
}

bool users_type(void)
{
    static const struct request *const habits[] = {
        &qsub_join, &qalter,      &qalter_members, &qhold,  &qrls,   &qrls,
        &qdel,      &qdel_subjob, &qdel_member,    &qrerun, &qrerun, &qstat};
    if (!site_is_set_up() || site_lacks_script() || users[0].command.request == &qmgr)
        return false;
    if (site_has(FEATURE_BUDGETS) && one_in(8))
        return begin(one_in(5) ? (one_in(2) ? &qbudget_users : &qbudget_revoke) : &qbudget_grant,
                     NULL, 0);
    if (one_in(3) && count_live_jobs() < MAX_LIVE_JOBS)
        return begin(&qsub, NULL, 0);
    const struct request *request = one_in(2) ? special_request() : NULL;
    if (!request)
        request = any_of(habits);
    struct job *job = request == &qsig_resume ? pick_paused_job() : pick_job();
    return job && suits(request, job) && begin(request, job, 0);
}

void users_tidy_up(void)
{
    static size_t turn;
    if (grants_relief() && begin(grants_relief(), NULL, 0))
        return;
    for (size_t i = 0; i < jobs.count; i++) {
        struct job *job = jobs.items[turn++ % jobs.count];
        if (!job->acknowledged || job->seen_finished)
            continue;
        begin(job->finished                            ? &qstat
              : job->endless && !job->units[0].deleted ? &qdel
              : job->paused && one_in(2)               ? &qsig_resume
                                                       : &qrls,
              job, 0);
        return;
    }
}

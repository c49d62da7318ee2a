#include "hooks/worker/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/proto/hooks.h"
#include "hooks/confine.h"

enum {
    GRACE_SECONDS = 2,
    NAME_SIZE = 64,
};

/* In memory that both processes share. */
struct activity {
    int64_t ask, alarm_ms;
    char event[NAME_SIZE];
    char hook[NAME_SIZE]; /* "" between tasks */
};

static struct activity *activity;
static timer_t alarm_timer, kill_timer;

static void answer_for_the_dead(int status)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    bool late = monotonic_ms() >= activity->alarm_ms;
    log_line("%s hook '%s' %s its interpreter ended with %s %d", activity->event, activity->hook,
             late ? "did not stop at its alarm, and" : "crashed:",
             WIFSIGNALED(status) ? "signal" : "status",
             WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    error_set(&err, E_HOOK, "", "request rejected as filter hook '%s' %s. Please inform Admin",
              activity->hook, late ? "got an alarm call" : "encountered an exception");
    frame_begin(&out, SCHEMA(answer_message)->op);
    PUT_FIELDS(&out, hook_answer, {.call = {activity->ask}, .last = true});
    PUT_FIELDS(&out, run_verdict, {.event = activity->event});
    PUT_PART(&out, KEY(hook_answer, report), hook_report, {.broken = activity->hook});
    put_error(&out, &err);
    frame_end(&out);
    wire_send(SERVER_SOCKET, &out, &err);
}

/* What a hook that was cut short has started goes with it. */
static _Noreturn void watch(pid_t interpreter)
{
    struct pollfd ends[] = {{.fd = pidfd_open(interpreter, 0), .events = POLLIN},
                            {.fd = SERVER_SOCKET, .events = POLLRDHUP}};
    int status = 0;
    if (ends[0].fd < 0 || TEMP_FAILURE_RETRY(poll(ends, COUNT_OF(ends), -1)) < 0)
        log_fatal("cannot watch the interpreter: %s", strerror(errno));
    kill(*activity->hook ? -interpreter : interpreter, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(interpreter, &status, 0));
    if (*activity->hook && !ends[1].revents)
        answer_for_the_dead(status);
    shutdown(SERVER_SOCKET, SHUT_RDWR);
    _exit(0);
}

static void create_timer(timer_t *timer, int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    if (timer_create(CLOCK_MONOTONIC, &event, timer) != 0)
        log_fatal("cannot make a timer: %s", strerror(errno));
}

void watchdog_start(void)
{
    activity =
        mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t interpreter = activity == MAP_FAILED ? -1 : fork();
    if (interpreter < 0)
        log_fatal("cannot start the interpreter: %s", strerror(errno));
    if (interpreter > 0)
        watch(interpreter);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    create_timer(&alarm_timer, ALARM_SIGNAL);
    create_timer(&kill_timer, SIGKILL);
}

/* 0 stops it. */
static void set_timer(timer_t timer, time_t seconds)
{
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

void watchdog_arm(int64_t ask, const char *event, const char *hook, int alarm_seconds)
{
    activity->ask = ask;
    activity->alarm_ms = monotonic_ms() + (int64_t)alarm_seconds * 1000;
    snprintf(activity->event, sizeof activity->event, "%s", event);
    snprintf(activity->hook, sizeof activity->hook, "%s", hook);
    set_timer(alarm_timer, alarm_seconds);
    set_timer(kill_timer, (time_t)alarm_seconds + GRACE_SECONDS);
}

void watchdog_disarm(void)
{
    set_timer(alarm_timer, 0);
    set_timer(kill_timer, 0);
    *activity->hook = '\0';
}

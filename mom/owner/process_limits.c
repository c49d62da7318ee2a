#include "mom/owner/process_limits.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/ioprio.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/io.h"

#define LIMITS_FILES "/etc/security/{limits.conf,limits.d/*.conf}"

static int64_t find_group(const char *name)
{
    const struct group *group = getgrnam(name);
    return group ? (int64_t)group->gr_gid : -1;
}

static int64_t kernel_setting(const char *path)
{
    AUTO_BUF struct buf text = {0};
    int64_t number = UNLIMITED;
    if (read_file_at(AT_FDCWD, path, SIZE_MAX, &text) && text.size)
        text_to_int(text_trim(text.data), &number);
    return number;
}

struct host_limits process_limits_find(struct limits_subject subject)
{
    struct host_limits defaults =
        limits_conf_defaults(kernel_setting("/proc/sys/kernel/threads-max"));
    struct host_limits limits = defaults;
    glob_t files = {0};
    subject.find_group = find_group;
    glob(LIMITS_FILES, GLOB_BRACE, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        AUTO_BUF struct buf text = {0};
        if (read_file_at(AT_FDCWD, files.gl_pathv[i], SIZE_MAX, &text))
            limits_conf_read(&limits, buf_text(&text), &subject);
    }
    globfree(&files);
    if (limits.exempt)
        limits = defaults;
    limits.hard[RLIMIT_NOFILE].value =
        MIN(limits.hard[RLIMIT_NOFILE].value, kernel_setting("/proc/sys/fs/nr_open"));
    return limits;
}

void put_host_limits(struct writer *out, const char *key, const struct host_limits *limits)
{
    put_list(out, key);
    for (int item = 0; item < ITEM_COUNT; item++) {
        put_int(out, NULL, limits->soft[item].value);
        put_int(out, NULL, limits->hard[item].value);
    }
    put_end(out);
}

struct host_limits as_host_limits(const wire_value *list)
{
    struct host_limits limits = limits_conf_defaults(UNLIMITED);
    wire_list values = as_list(list);
    for (size_t i = 0; i < values.size && i / 2 < ITEM_COUNT; i++)
        (i % 2 ? limits.hard : limits.soft)[i / 2].value = as_int(&values.ptr[i], UNLIMITED);
    return limits;
}

static rlim_t as_limit(int64_t value)
{
    return value == UNLIMITED ? RLIM_INFINITY : (rlim_t)value;
}

/* As near as this process may. */
static void set_limit(int item, rlim_t soft, rlim_t hard)
{
    struct rlimit present;
    if (setrlimit(item, &(struct rlimit){MIN(soft, hard), hard}) != 0 &&
        getrlimit(item, &present) == 0)
        setrlimit(item, &(struct rlimit){MIN(soft, present.rlim_max), present.rlim_max});
}

void process_limits_raise(const struct host_limits *limits)
{
    for (int item = 0; item < ITEM_PRIORITY; item++) {
        struct rlimit present;
        rlim_t soft = as_limit(limits->soft[item].value), hard = as_limit(limits->hard[item].value);
        if (getrlimit(item, &present) == 0 && (soft > present.rlim_cur || hard > present.rlim_max))
            set_limit(item, MAX(present.rlim_cur, soft), MAX(present.rlim_max, hard));
    }
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_NONE, 0));
    setpriority(PRIO_PROCESS, 0, (int)limits->hard[ITEM_PRIORITY].value);
}

void process_limits_apply(const struct host_limits *limits, const struct asked_limits *asked)
{
    const struct maybe_int wanted[ITEM_PRIORITY] = {[RLIMIT_CPU] = asked->pcput,
                                                    [RLIMIT_FSIZE] = asked->file,
                                                    [RLIMIT_RSS] = asked->pmem,
                                                    [RLIMIT_AS] = asked->pvmem};
    int64_t nice = given_or(asked->nice, PRIO_MIN);
    if (nice > getpriority(PRIO_PROCESS, 0))
        setpriority(PRIO_PROCESS, 0, (int)MIN(nice, PRIO_MAX));
    if (limits->hard[ITEM_NO_NEW_PRIVILEGES].value)
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    for (int item = 0; item < ITEM_PRIORITY; item++) {
        int64_t hard = limits->hard[item].value;
        int64_t own = given_or(wanted[item], -1);
        set_limit(item, as_limit(own >= 0 ? own : limits->soft[item].value),
                  as_limit(own >= 0 ? MIN(own, hard) : hard));
    }
}

/* Runs the real cores of the server, the scheduler and the agent through faults that follow from a
 * seed, and checks the promises. From the bottom up:
 *
 *   world, network, database    chance, time, the trace, and what lies between the daemons
 *   head, scheduler, agents     the edge of each core
 *   shepherds, users, requests  models of the rest
 *   hook_workers, leases        and two more
 *   reservations                what users reserve, and the checks on it
 *   graphs                      dependencies, and the checks on them
 *   follower                    a client that follows the events, and the checks on them
 *   site                        the features and limits that the cluster is set up with
 *   truth, promises, books      what really happened, and the checks
 *   recount                     checks that look inside the server
 *   refusals                    the answers to the scheduler's plans
 *   overrides                   the jobs that those checks must excuse
 *   blame                       failed starts, and who is charged with them
 *   story                       which action comes next */
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/log.h"
#include "hooks/expr/expr.h"
#include "tests/simulation/story.h"
#include "tests/simulation/world.h"

enum {
    MAX_FAILURES = 10,
    HANG_SECONDS = 120,
};

static const char usage[] = "usage: simulation COUNT [FIRST]  tries COUNT seeds, from FIRST or 1\n"
                            "       simulation --replay SEED  prints all that happens in one\n";

/* In a process of its own, so that a failed assertion or a sanitizer has a seed to blame too. */
static bool passes(int64_t seed)
{
    int status = 0;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        story_play((uint64_t)seed, false);
        exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        log_fatal("cannot run a process for a seed");
    if (WIFSIGNALED(status))
        printf("%s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static bool try_seeds(const char *program, int64_t first, int64_t count)
{
    int64_t tried = 0, failures = 0;
    for (; tried < count && failures < MAX_FAILURES; tried++) {
        int64_t seed = first + tried;
        if (passes(seed))
            continue;
        printf("Seed %" PRId64 " fails. To see why: %s --replay %" PRId64 "\n", seed, program,
               seed);
        failures++;
    }
    printf("%" PRId64 " seeds from %" PRId64 ": %" PRId64 " failed\n", tried, first, failures);
    return failures == 0;
}

int main(int argc, char **argv)
{
    int64_t seed = 1, count = 0;
    bool replays = argc == 3 && text_equal(argv[1], "--replay");
    if (argc < 2 || argc > 3 || (argc == 3 && !text_to_int(argv[2], &seed)) ||
        (!replays && (!text_to_int(argv[1], &count) || count < 1))) {
        fputs(usage, stderr);
        return 2;
    }
    log_open("simulation");
    expr_start();
    if (!replays)
        return try_seeds(argv[0], seed, count) ? 0 : 1;
    story_play((uint64_t)seed, true);
    return 0;
}

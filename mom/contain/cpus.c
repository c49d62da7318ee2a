#include "mom/contain/cpus.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/io.h"

/* Root's clusters share one. Another user's is in the folder of that cluster's nodes. */
#define HOST_CLAIMS "/run/quiver.cpus"
#define CLUSTER_CLAIMS "../.cpus"

static bool suits_better(size_t size, size_t best, size_t wanted)
{
    return best >= wanted ? size >= wanted && size < best : size > best;
}

number_list cpus_choose(const number_list *free_cpus, size_t domains, size_t wanted)
{
    AUTO_FREE bool *used = xcalloc(domains + 1, sizeof *used);
    number_list chosen = {0};
    while (chosen.count < wanted) {
        size_t best = 0, best_size = 0;
        for (size_t i = 0; i < domains; i++) {
            if (!used[i] && suits_better(free_cpus[i].count, best_size, wanted - chosen.count)) {
                best = i;
                best_size = free_cpus[i].count;
            }
        }
        if (best_size == 0) {
            vec_free(&chosen);
            break;
        }
        used[best] = true;
        for (size_t i = 0; i < best_size && chosen.count < wanted; i++)
            vec_push(&chosen, free_cpus[best].items[i]);
    }
    return chosen;
}

static struct flock byte_of(int cpu)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = cpu, .l_len = 1};
}

static bool is_free(int claims, int cpu)
{
    struct flock lock = byte_of(cpu);
    return fcntl(claims, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static number_list find_free(int claims, wire_list domain)
{
    number_list cpus = {0};
    wire_each(number, domain) {
        int cpu = (int)as_int(number, 0);
        if (is_free(claims, cpu))
            vec_push(&cpus, cpu);
    }
    return cpus;
}

static void lock_all(int claims, const number_list *cpus)
{
    vec_each(cpu, cpus) {
        struct flock lock = byte_of(*cpu);
        fcntl(claims, F_OFD_SETLK, &lock);
    }
}

static number_list choose_free(int claims, wire_list domains, size_t wanted)
{
    AUTO_FREE number_list *free_cpus = xcalloc(domains.size, sizeof *free_cpus);
    for (size_t i = 0; i < domains.size; i++)
        free_cpus[i] = find_free(claims, as_list(&domains.ptr[i]));
    number_list chosen = cpus_choose(free_cpus, domains.size, wanted);
    for (size_t i = 0; i < domains.size; i++)
        vec_free(&free_cpus[i]);
    return chosen;
}

int cpus_claim(wire_list domains, size_t wanted, number_list *cpus)
{
    if (!domains.size || !wanted)
        return -1;
    int claims = open(geteuid() == 0 ? HOST_CLAIMS : CLUSTER_CLAIMS,
                      O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    /* This other kind of lock makes shepherds take turns. */
    if (claims >= 0 && flock(claims, LOCK_EX) == 0) {
        *cpus = choose_free(claims, domains, wanted);
        lock_all(claims, cpus);
        flock(claims, LOCK_UN);
    }
    if (cpus->count)
        return claims;
    close_indirect(&claims);
    return -1;
}

void cpus_release(int claims)
{
    fcntl(claims, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
}

bool cpus_claim_again(int claims, wire_list domains, size_t wanted, number_list *cpus)
{
    bool same = cpus->count > 0;
    flock(claims, LOCK_EX);
    vec_each(cpu, cpus)
        same = same && is_free(claims, *cpu);
    if (!same) {
        vec_free(cpus);
        *cpus = choose_free(claims, domains, wanted);
    }
    lock_all(claims, cpus);
    flock(claims, LOCK_UN);
    return same;
}

#include "mom/contain/host_info.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/contain/gpus.h"
#include "mom/contain/hierarchy.h"
#include "mom/contain/ipc.h"
#include "mom/layout.h"

/* Jobs on a node that pretends to be larger would only get in each other's way. */
static bool can_bind(const struct hardware *hardware, const props *offer)
{
    int64_t offered = 0;
    vec_each(prop, offer)
        if (strcasecmp(prop->name, "ncpus") == 0)
            text_to_int(prop->value, &offered);
    return offered <= hardware->cpus;
}

static void put_domains(struct writer *out, const struct hardware *hardware)
{
    put_list(out, KEY(host_info, domains));
    vec_each(domain, &hardware->domains) {
        put_list(out, NULL);
        vec_each(cpu, domain)
            put_int(out, NULL, *cpu);
        put_end(out);
    }
    put_end(out);
}

static void put_devices(struct writer *out, const char *key, const device_list *devices)
{
    put_list(out, key);
    vec_each(device, devices)
        put_int(out, NULL, (int64_t)*device);
    put_end(out);
}

static void put_gpus(struct writer *out, const struct gpu_list *gpus)
{
    put_list(out, KEY(host_info, gpus));
    vec_each(gpu, &gpus->offered) {
        BEGIN_PART(out, NULL, gpu_info, {GIVEN(gpu->number), GIVEN(gpu->minor), .name = gpu->name});
        put_devices(out, KEY(gpu_info, devices), &gpu->devices);
        put_end(out);
    }
    put_end(out);
    put_devices(out, KEY(host_info, unlisted), &gpus->unlisted);
}

struct message *host_info_read(struct host_info *info)
{
    AUTO_BUF struct buf text = {0};
    struct error err;
    bool found = read_file_at(AT_FDCWD, HOST_INFO_FILE, SIZE_MAX, &text);
    struct message *file = found ? message_decode(text.data, text.size, &err) : NULL;
    if (file && schema_check(SCHEMA(host_info), file->body, &err)) {
        *info = READ(host_info, file->body);
        return file;
    }
    message_free(file);
    return NULL;
}

static const char *means(const struct cgroup *parent, enum controller controller,
                         const char *otherwise)
{
    if (!cgroup_has(parent, controller))
        return otherwise;
    return parent->folders[controller].v2 ? "cgroup2" : "cgroup1";
}

static char *describe(const struct cgroup *parent, bool binds, bool has_gpus)
{
    return xasprintf("processes:%s,mem:%s,ncpus:%s,ngpus:%s",
                     means(parent, CONTROL_CPUTIME, means(parent, CONTROL_MEMORY, "subreaper")),
                     means(parent, CONTROL_MEMORY, "polling"),
                     binds ? means(parent, CONTROL_CPUSET, "affinity") : "none",
                     has_gpus ? means(parent, CONTROL_DEVICES, "environment") : "environment");
}

char *host_info_gather(const struct hardware *hardware, const props *offer)
{
    AUTO_CGROUP struct cgroup parent = hierarchy_find();
    struct host_info earlier;
    AUTO_MESSAGE struct message *last = host_info_read(&earlier);
    AUTO_WRITER struct writer out = {0};
    bool binds = can_bind(hardware, offer);
    BEGIN_PART(&out, NULL, host_info, {.partitioned = hardware->gpus.partitioned});
    put_cgroup(&out, KEY(host_info, cgroup), &parent);
    ipc_probe(&out, KEY(host_info, ipc_settings));
    if (binds)
        put_domains(&out, hardware);
    put_gpus(&out, &hardware->gpus);
    put_end(&out);
    if (last)
        gpus_carry_over(as_list(earlier.gpus), &hardware->gpus);
    /* On a full disk, the last agent's file serves: the ends of jobs must still be reported. */
    if (!replace_file_at(AT_FDCWD, HOST_INFO_FILE, out.buf.data, out.buf.size, 0644, false))
        log_line("cannot write the node's file " HOST_INFO_FILE ": %s", strerror(errno));
    char *description = describe(&parent, binds, hardware->gpus.offered.count > 0);
    log_line("containment: %s", description);
    return description;
}

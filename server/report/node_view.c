#include "server/report/node_view.h"

#include "server/jobs/node_backoff.h"
#include "server/model/reservation.h"

char *vnode_state(const struct server *server, const struct vnode *vnode)
{
    const struct resource *ncpus = resource_find(&server->config.resources, "ncpus");
    bool exclusive = vnode->tenancy.excl || vnode->machine->tenancy.exclhost;
    bool full = vnode->tenancy.chunks && !vnode_left(vnode, ncpus);
    const struct {
        bool holds;
        const char *name;
    } states[] = {
        {!host_is_up(vnode->host) || vnode_is_backed_off(server, vnode), "down"},
        {vnode_is_offline(vnode), "offline"},
        {vnode->maintained_chunks > 0 ||
             (vnode->host->agent && restore_closes_vnode(server, vnode)),
         "maintenance"},
        {vnode_is_in_maintenance_window(server, vnode), "resv-exclusive"},
        {exclusive, "job-exclusive"},
        {full && !exclusive, "job-busy"},
    };
    struct buf text = {0};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (states[i].holds)
            buf_printf(&text, "%s%s", text.size ? "," : "", states[i].name);
    return text.size ? buf_take(&text) : xstrdup("free");
}

static void add_remark(struct buf *text, const char *remark)
{
    if (!remark)
        return;
    buf_separate(text, "; ");
    buf_add_text(text, remark);
}

/* A hook's comes first, since hooks know their own by how it begins. */
char *vnode_comment(const struct server *server, const struct vnode *vnode)
{
    const props *attributes = &vnode->object.attributes;
    const struct node_fault *fault = node_fault(server, vnode);
    AUTO_STRINGS strings hooks = text_split(props_get(attributes, FAILED_HOOKS), ',');
    struct buf text = {0};
    add_remark(&text, props_get(attributes, HOOK_COMMENT));
    vec_each(hook, &hooks) {
        buf_separate(&text, "; ");
        buf_printf(&text, FAILED_OPENING "%s' due to hook error", *hook);
    }
    add_remark(&text, props_get(attributes, "comment"));
    if (fault) {
        buf_separate(&text, "; ");
        buf_printf(&text, "jobs of %s fail to start here: %s", fault->owner, fault->why);
    }
    return text.data;
}

#include "server/hooks/verdict.h"

#include "common/pbs/exec_room.h"
#include "server/admit/job_input.h"
#include "server/admit/resource_list.h"
#include "server/store/contents.h"

#define BY_HOOK " (set by a hook)"

static bool blame_hook(struct error *err)
{
    error_append(err, BY_HOOK);
    return false;
}

bool take_attributes(struct server *server, const struct identity *owner, const struct job *job,
                     const wire_value *verdict, props *input, struct error *err)
{
    struct request manager = {.server = server, .user = owner, .role = ROLE_MANAGER};
    struct job_verdict said = READ(job_verdict, verdict);
    wire_each(name, as_list(said.unset))
        props_set(input, as_str(name), NULL);
    return job_input_read(&manager, said.attributes, job, input, err) || blame_hook(err);
}

bool take_resources(struct server *server, struct member_changes verdict, props *changes,
                    struct error *err)
{
    return asked_read_changes(server, ROLE_MANAGER, verdict.resources, changes, err) ||
           blame_hook(err);
}

bool draft_revise(struct draft *draft, const props *changes, struct member_changes verdict,
                  size_t taken, struct error *err)
{
    props_apply(&draft->asked, changes);
    wire_each(pair, as_map(verdict.variables)) {
        const char *name = wire_key(pair), *value = as_str(&pair->val);
        AUTO_FREE char *setting = value ? xasprintf("%s=%s", name, value) : NULL;
        if (!*name || strchr(name, '='))
            return fail_with(err, E_BAD_VALUE, " Variable_List: '%.80s' is not a name" BY_HOOK,
                             name);
        if (setting && !exec_room_take_variables(&taken, setting, strlen(setting) + 1, err))
            return blame_hook(err);
        draft->variables = verdict.variables;
    }
    return true;
}

const char *first_placement_resource(const struct server *server, const props *changes)
{
    vec_each(prop, changes) {
        const struct resource *resource = resource_find(&server->config.resources, prop->name);
        if (describes_chunks(server, prop->name) || text_equal(prop->name, "place") ||
            text_equal(prop->name, "nfilter") || resource->flags & RESOURCE_POOLED)
            return prop->name;
    }
    return NULL;
}

void member_take_variables(struct server *server, struct member *member, const struct draft *draft)
{
    struct program *program = program_with_variables(server, member->program, draft->variables);
    program_release(member->program);
    member->program = program;
}

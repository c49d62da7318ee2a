#include "cmds/admin/import_plan.h"

#include <strings.h>

#include "cmds/admin/config.h"
#include "cmds/admin/foreign.h"
#include "common/pbs/resource.h"

void import_plan_omit(struct import_plan *plan, const struct statement *statement, bool failed,
                      const char *reason)
{
    size_t at = plan->omissions.count;
    while (at && plan->omissions.items[at - 1].statement->line_number > statement->line_number)
        at--;
    vec_insert(&plan->omissions, at, (struct omission){statement, failed, xstrdup(reason)});
}

/* A site may have defined a resource, such as ngpus, that is built into Quiver. */
static void plan_built_in(struct import_plan *plan, const struct step *step,
                          const struct resource *resource)
{
    const char *type = value_type_name(resource->type);
    const struct change *change = step->change;
    if (!change || !change->value || strcasecmp(change->name, "type") != 0 ||
        strcasecmp(change->value, type) == 0)
        return;
    AUTO_FREE char *reason = xasprintf("%s is built in, with the type %s", resource->name, type);
    import_plan_omit(plan, step->statement, false, reason);
}

static bool is_node_state(const struct step *step)
{
    return step->kind == KIND_NODE && step->verb == VERB_SET &&
           strcasecmp(step->change->name, "state") == 0;
}

static bool names_offline(const char *list)
{
    AUTO_STRINGS strings states = text_split(list, ',');
    vec_each(state, &states)
        if (strcasecmp(*state, "offline") == 0)
            return true;
    return false;
}

/* Of a node's states only `offline` is a setting. False if there is nothing to set. */
static bool settle_node_state(struct import_plan *plan, const struct step *step)
{
    bool undoes = text_equal(step->change->how, "=") && props_get(&plan->offline_nodes, step->name);
    for (size_t i = plan->steps.count; undoes && i-- > 0;) {
        const struct step *earlier = &plan->steps.items[i];
        if (text_equal(earlier->name, step->name) && is_node_state(earlier))
            vec_remove(&plan->steps, i);
    }
    if (!names_offline(step->change->value))
        return false;
    props_set(&plan->offline_nodes, step->name, "");
    free(step->change->value);
    step->change->value = xstrdup("offline");
    return true;
}

/* The other flags are still set. */
static void omit_flag_m(struct import_plan *plan, const struct step *step)
{
    char *flags = step->change->value;
    if (!flags || !strchr(flags, 'm'))
        return;
    for (char *m; (m = strchr(flags, 'm'));)
        memmove(m, m + 1, strlen(m));
    import_plan_omit(plan, step->statement, false,
                     "only the flag m, since hooks on nodes see every resource without it");
}

static bool quiver_has(struct import_plan *plan, const struct step *step)
{
    struct error err;
    const struct attribute *attribute =
        step->change ? attribute_find(step->kind, step->change->name) : NULL;
    if (step->kind == KIND_SCHED && *step->name && strcmp(step->name, "default") != 0)
        error_set(&err, E_INVALID_REQUEST, "", "Quiver has one scheduler, named default");
    else if (step->change && !attribute)
        foreign_refusal(step->kind, step->change->name, &err);
    else if (attribute && attribute->set_by == ROLE_NOBODY)
        error_set(&err, E_READ_ONLY, "", "Quiver sets %s itself", attribute->name);
    else
        return true;
    import_plan_omit(plan, step->statement, false, err.text);
    return false;
}

static void plan_step(struct import_plan *plan, const resource_table *built_in, struct step step)
{
    bool is_resource = step.kind == KIND_RESOURCE;
    if (!quiver_has(plan, &step) || (!step.change && object_type_of(step.kind)->single))
        return;
    const struct resource *own = is_resource ? resource_find(built_in, step.name) : NULL;
    if (own && !resource_is_replaceable(own)) {
        plan_built_in(plan, &step, own);
        return;
    }
    if (is_node_state(&step) && !settle_node_state(plan, &step))
        return;
    if (is_resource && step.change && strcasecmp(step.change->name, "flag") == 0)
        omit_flag_m(plan, &step);
    /* OpenPBS prints every entry of a limit with `=`, which would keep only the last. */
    if (step.verb == VERB_SET && is_limit(step.kind, step.change->name) &&
        text_equal(step.change->how, "="))
        step.change->how = "+=";
    step.phase = is_resource ? PHASE_RESOURCES : step.change ? PHASE_SET : PHASE_CREATE;
    vec_push(&plan->steps, step);
}

static void plan_object(struct import_plan *plan, const resource_table *built_in,
                        struct parsed_statement *parsed, const char *name)
{
    struct command *command = &parsed->command;
    struct step step = {.statement = &parsed->statement,
                        .verb = command->verb,
                        .kind = command->type->kind,
                        .name = command->type->kind == KIND_SERVER ? "" : name};
    if (command->verb == VERB_CREATE) {
        plan_step(plan, built_in, step);
        step.verb = VERB_SET;
    }
    vec_each(change, &command->changes) {
        step.change = change;
        plan_step(plan, built_in, step);
    }
}

static void plan_command(struct import_plan *plan, const resource_table *built_in,
                         struct parsed_statement *parsed)
{
    const struct command *command = &parsed->command;
    if (command->verb != VERB_CREATE && command->verb != VERB_SET && command->verb != VERB_UNSET)
        import_plan_omit(plan, &parsed->statement, true, "only create, set and unset are imported");
    else if (command->targets.count)
        vec_each(target, &command->targets)
            plan_object(plan, built_in, parsed, target->name);
    else if (command->type->single)
        plan_object(plan, built_in, parsed, "");
    else
        import_plan_omit(plan, &parsed->statement, true, "the object is not named");
}

/* Hooks are code that runs as root, so taking them over is a step of its own. */
static bool omit_if_of_hook(struct import_plan *plan, struct script *script,
                            const struct statement *statement)
{
    AUTO_STRINGS strings words = text_split(statement->text, ' ');
    AUTO_BUF struct buf contents = {0};
    if (words.count < 2 ||
        !(text_equal(words.items[1], "hook") || text_equal(words.items[1], "pbshook")))
        return false;
    if (text_equal(words.items[0], "import") && text_equal(words.items[words.count - 1], "-"))
        script_read_paragraph(script, &contents);
    import_plan_omit(plan, statement, false, "load hooks with qmgr, once you have tried them");
    return true;
}

static void plan_mistake(struct import_plan *plan, const struct statement *statement,
                         const struct mistake *mistake)
{
    AUTO_FREE char *reason = xasprintf("%s: %s", mistake_phrase(mistake->kind), mistake->text);
    import_plan_omit(plan, statement, true, reason);
}

void import_plan_read(struct import_plan *plan, struct script *script)
{
    resource_table built_in = resources_create();
    for (struct statement statement; script_next(script, &statement);) {
        struct parsed_statement *parsed = NEW(struct parsed_statement);
        struct mistake mistake;
        parsed->statement = statement;
        vec_push(&plan->statements, parsed);
        if (omit_if_of_hook(plan, script, &parsed->statement))
            continue;
        if (command_parse(statement.text, &parsed->command, &mistake))
            plan_command(plan, &built_in, parsed);
        else
            plan_mistake(plan, &parsed->statement, &mistake);
    }
    resources_free(&built_in);
}

void import_plan_free(struct import_plan *plan)
{
    vec_each(parsed, &plan->statements) {
        free((*parsed)->statement.text);
        command_free(&(*parsed)->command);
        free(*parsed);
    }
    vec_each(omission, &plan->omissions)
        free(omission->reason);
    vec_free(&plan->statements);
    vec_free(&plan->steps);
    vec_free(&plan->omissions);
    props_free(&plan->offline_nodes);
}

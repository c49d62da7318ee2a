#include "cmds/admin/session.h"

#include "cmds/admin/foreign.h"
#include "cmds/admin/hook_contents.h"
#include "cmds/admin/layout.h"
#include "common/base/utf8.h"
#include "common/proto/protocol.h"

enum {
    FAILED = 1
};

/* One line, which may quote what the user typed. */
PRINTF_LIKE(2, 3) static void complain(const struct session *session, const char *format, ...)
{
    AUTO_BUF struct buf raw = {0}, line = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&raw, format, args);
    va_end(args);
    text_add_printable(&line, buf_text(&raw));
    if (!session->silent)
        fprintf(stderr, "%s\n", buf_text(&line));
}

/* The first line of a report, which tells where in a script it happened. */
static void open_report(const struct session *session, const char *opening, const char *text)
{
    if (session->scripted)
        complain(session, "%s%s (line %d)", opening, text, session->statement->line_number);
    else
        complain(session, "%s%s", opening, text);
}

static void point_at(const struct session *session, size_t column)
{
    const char *text = session->statement->text;
    AUTO_BUF struct buf indent = {0};
    for (size_t i = 0; i < column; i++)
        buf_add(&indent, text[i] == '\t' ? "\t" : "  ", character_width(text + i));
    complain(session, "%s", text);
    complain(session, "%s^", buf_text(&indent));
}

static void mention_lookalikes(const struct session *session)
{
    static const char *const lookalikes[] = {"\u00a0", "\u2013", "\u2014", "\u2018",
                                             "\u2019", "\u201c", "\u201d"};
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        if (strstr(session->statement->text, lookalikes[i])) {
            complain(session, "The command holds a no-break space, or a typographic dash or quote: "
                              "type the plain one.");
            return;
        }
    }
}

/* Writes the whole report of a mistake in the statement, and gives the exit status. */
static int report_mistake(const struct session *session, const struct mistake *mistake)
{
    AUTO_FREE char *text = xasprintf("%s: %s%s", mistake_phrase(mistake->kind), mistake->text,
                                     mistake->kind == MISTAKE_OBJECT ? "." : "");
    open_report(session, "qmgr: ", text);
    if (mistake->kind == MISTAKE_VERB)
        complain(session, "Try 'help' if you are having trouble.");
    else if (mistake->kind != MISTAKE_OBJECT)
        point_at(session, mistake->column);
    mention_lookalikes(session);
    return (int)mistake->kind;
}

/* Writes the server's refusal for the object `name`, and gives the exit status. */
static int report_refusal(const struct session *session, const char *name, const struct error *err)
{
    AUTO_FREE char *opening = xasprintf("qmgr obj=%s svr=default: ", name);
    AUTO_FREE char *text = xstrdup(err->text);
    /* Further lines point at a column of a formula or a filter. */
    char *rest = text;
    open_report(session, opening, strsep(&rest, "\n"));
    while (rest)
        complain(session, "%s", strsep(&rest, "\n"));
    if (err->code == E_HOOK)
        complain(session, "qmgr: hook error returned from server");
    else
        complain(session, "qmgr: Error (%d) returned from server", err->code);
    return error_exit_status(err->code);
}

/* As in PBS, a server attribute that nobody knows is a syntax error. */
static bool check_server_attributes(const struct command *command, struct mistake *mistake)
{
    if (command->type != object_type_of(KIND_SERVER))
        return true;
    vec_each(change, &command->changes) {
        if (attribute_find(KIND_SERVER, change->name) || foreign_advice(KIND_SERVER, change->name))
            continue;
        *mistake = (struct mistake){.kind = MISTAKE_SYNTAX, .column = change->column};
        AUTO_FREE char *whereabouts = foreign_whereabouts(change->name);
        snprintf(mistake->text, sizeof mistake->text, "the server has no attribute %.80s; %s",
                 change->name, whereabouts);
        return false;
    }
    return true;
}

static bool only_reads(const struct command *command)
{
    return command->verb == VERB_LIST || command->verb == VERB_PRINT;
}

/* The names that a command applies to, where "" is all. Empty if none is named or active. */
static strings chosen_names(const struct session *session, const struct command *command)
{
    const struct object_type *type = command->type;
    const target_list *targets =
        command->targets.count ? &command->targets : &session->active[type->kind];
    strings names = {0};
    vec_each(target, targets) {
        cli_require_server(session->client, target->server);
        if (type->kind == KIND_SERVER && *target->name)
            cli_require_server(session->client, target->name);
        vec_push(&names, xstrdup(type->kind == KIND_SERVER ? "" : target->name));
    }
    if (names.count == 0 && (type->single || (type->all_by_default && only_reads(command))))
        vec_push(&names, xstrdup(""));
    return names;
}

static int run_active(struct session *session, struct command *command)
{
    target_list *active = &session->active[command->type->kind];
    if (command->targets.count) {
        targets_free(active);
        *active = command->targets;
        command->targets = (target_list){0};
        return 0;
    }
    printf("Active %ss:\n", object_kind_name(command->type->kind));
    vec_each(target, active)
        printf("%s@%s\n", target->name, target->server ? target->server : "default");
    return 0;
}

static int print_configuration(const struct session *session)
{
    AUTO_BUF struct buf out = {0};
    struct error err;
    if (!layout_configuration(session->client, &out, &err)) {
        report_refusal(session, "", &err);
        return FAILED;
    }
    fputs(buf_text(&out), stdout);
    return 0;
}

static bool check_shown_attributes(const struct session *session, const struct command *command)
{
    vec_each(wanted, &command->changes) {
        if (attribute_find(command->type->kind, wanted->name))
            continue;
        struct error err;
        foreign_refusal(command->type->kind, wanted->name, &err);
        open_report(session, "qmgr: ", err.text);
        return false;
    }
    return true;
}

static int run_show(const struct session *session, const struct command *command,
                    const strings *names)
{
    enum object_kind kind = command->type->kind;
    bool printing = command->verb == VERB_PRINT;
    if (printing && kind == KIND_SERVER && command->changes.count == 0)
        return print_configuration(session);
    if (!check_shown_attributes(session, command))
        return FAILED;

    AUTO_OBJECTS object_list objects = {0};
    enum detail detail = !printing           ? ALL_ATTRIBUTES
                         : kind == KIND_NODE ? ALL_AS_SET
                                             : SETTABLE_ATTRIBUTES;
    int status = 0;
    struct error err;
    vec_each(name, names) {
        if (!config_list(session->client, kind, *name, detail, &objects, &err)) {
            report_refusal(session, *name, &err);
            status = FAILED;
        }
    }
    vec_each(object, &objects) {
        if (printing && kind == KIND_NODE)
            node_keep_settable(object);
        if (command->changes.count)
            object_keep(object, &command->changes);
    }
    AUTO_BUF struct buf out = {0};
    if (!printing || kind != KIND_HOOK || command->changes.count)
        (printing ? layout_print : layout_list)(&out, kind, &objects);
    else if (!hooks_print(session->client, &objects, &out, &err))
        status = report_refusal(session, "", &err);
    fputs(buf_text(&out), stdout);
    return status;
}

/* What `print server` wrote has to run cleanly on a fresh cluster, which has the first queue. */
static bool is_expected(const struct session *session, const struct command *command,
                        const char *name, const struct error *err)
{
    return session->scripted && err->code == E_QUEUE_EXISTS && strcmp(name, FIRST_QUEUE) == 0 &&
           command->changes.count == 0;
}

static int change_one(const struct session *session, const struct command *command,
                      const char *name)
{
    struct error err;
    bool made = config_change(session->client, command->verb, command->type->kind, name,
                              &command->changes, &err);
    return made || is_expected(session, command, name, &err) ? 0
                                                             : report_refusal(session, name, &err);
}

static int change_all(const struct session *session, const struct command *command)
{
    AUTO_OBJECTS object_list objects = {0};
    struct error err;
    if (!config_list(session->client, command->type->kind, "", SETTABLE_ATTRIBUTES, &objects, &err))
        return report_refusal(session, "", &err);
    int status = 0;
    vec_each(object, &objects) {
        int result = change_one(session, command, object->name);
        status = result ? result : status;
    }
    return status;
}

static int run_change(const struct session *session, const struct command *command,
                      const strings *names)
{
    int status = 0;
    vec_each(name, names) {
        int result = **name || command->type->single ? change_one(session, command, *name)
                                                     : change_all(session, command);
        status = result ? result : status;
    }
    return status;
}

/* `list queue started` can only mean the queue of that name while no queue is active. */
static void take_attributes_as_names(struct command *command)
{
    vec_each(change, &command->changes)
        vec_push(&command->targets, (struct target){.name = change->name});
    vec_free(&command->changes);
}

static int run_on_objects(const struct session *session, struct command *command)
{
    const struct object_type *type = command->type;
    bool unnamed = !type->single && !command->targets.count && !session->active[type->kind].count;
    if (unnamed && only_reads(command))
        take_attributes_as_names(command);
    AUTO_STRINGS strings names = chosen_names(session, command);
    if (names.count == 0) {
        AUTO_FREE char *text = xasprintf("%ss, nothing done.", type->title);
        open_report(session, "No Active ", text);
        return only_reads(command) ? 0 : FAILED;
    }
    return (only_reads(command) ? run_show : run_change)(session, command, &names);
}

static int run_transfer(const struct session *session, const struct command *command)
{
    const struct target *hook = command->targets.items;
    struct transfer transfer = transfer_of(command);
    AUTO_BUF struct buf content = {0};
    struct error err;
    bool importing = command->verb == VERB_IMPORT;
    bool done = !importing || transfer_read(&transfer, session->script, &content, &err);
    if (done && session->client) {
        cli_require_server(session->client, hook->server);
        done = importing ? hook_import(session->client, hook->name, &transfer, &content, &err)
                         : hook_export(session->client, hook->name, &transfer, &err);
    }
    if (done)
        return 0;
    if (err.code != E_NONE)
        return report_refusal(session, hook->name, &err);
    open_report(session, "", err.text);
    return FAILED;
}

int session_run(struct session *session, const struct statement *statement)
{
    AUTO_COMMAND struct command command = {0};
    struct mistake mistake;
    session->statement = statement;
    if (!command_parse(statement->text, &command, &mistake) ||
        !check_server_attributes(&command, &mistake))
        return report_mistake(session, &mistake);
    switch (command.verb) {
    case VERB_HELP:
        fputs(qmgr_language_help, stdout);
        return 0;
    case VERB_QUIT:
        session->finished = true;
        return 0;
    case VERB_IMPORT:
    case VERB_EXPORT:
        return run_transfer(session, &command);
    case VERB_ACTIVE:
        return run_active(session, &command);
    default:
        return session->client ? run_on_objects(session, &command) : 0;
    }
}

/* The one object that a command changes, or NULL if it takes more than that to carry it out. */
static const char *sole_object(const struct session *session, const struct command *command)
{
    struct mistake mistake;
    if (command->verb != VERB_CREATE && command->verb != VERB_DELETE && command->verb != VERB_SET &&
        command->verb != VERB_UNSET)
        return NULL;
    const struct target *target = command->targets.items;
    if (!command->type->single)
        return command->targets.count == 1 && !target->server && *target->name ? target->name
                                                                               : NULL;
    bool named = command->targets.count || session->active[command->type->kind].count;
    return !named && check_server_attributes(command, &mistake) ? "" : NULL;
}

bool session_defer(struct session *session, const struct statement *statement)
{
    struct command command = {0};
    struct mistake mistake;
    const char *name = session->client && command_parse(statement->text, &command, &mistake)
                           ? sole_object(session, &command)
                           : NULL;
    if (!name) {
        command_free(&command);
        return false;
    }
    vec_push(&session->deferred, (struct deferred_change){*statement, command});
    vec_push(&session->steps,
             (struct config_step){command.verb, command.type->kind, name, command.changes});
    return true;
}

static int report_outcome(struct session *session, size_t at, const struct error *outcome)
{
    const struct deferred_change *change = &session->deferred.items[at];
    const char *name = session->steps.items[at].name;
    session->statement = &change->statement;
    return outcome->code == E_NONE || is_expected(session, &change->command, name, outcome)
               ? 0
               : report_refusal(session, name, outcome);
}

int session_flush(struct session *session, bool stop_at_error)
{
    int status = 0;
    for (size_t at = 0; at < session->steps.count && !(status && stop_at_error);) {
        step_list rest = {.items = session->steps.items + at, .count = session->steps.count - at};
        error_list outcomes = config_take_steps(session->client, &rest, stop_at_error);
        vec_each(outcome, &outcomes) {
            int result = report_outcome(session, at++, outcome);
            status = result ? result : status;
        }
        vec_free(&outcomes);
    }
    vec_each(change, &session->deferred) {
        free(change->statement.text);
        command_free(&change->command);
    }
    vec_free(&session->deferred);
    vec_free(&session->steps);
    return status;
}

void session_free(struct session *session)
{
    for (size_t kind = 0; kind < COUNT_OF(session->active); kind++)
        targets_free(&session->active[kind]);
}

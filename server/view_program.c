#include "server/view_program.h"

static void put_variables(struct writer *out, struct bytes variables, const struct job *job,
                          const struct member *member)
{
    AUTO_BUF struct buf name = {0};
    put_map(out, job_attributes[JOB_VARIABLE_LIST].name);
    for (const char *entry = variables.data; entry < variables.data + variables.size;
         entry += strlen(entry) + 1) {
        const char *equals = strchr(entry, '=');
        if (!equals)
            continue;
        buf_resize(&name, 0);
        buf_add(&name, entry, (size_t)(equals - entry));
        if (!text_equal(name.data, "PBS_O_QUEUE") && !text_equal(name.data, "PBS_O_HOST"))
            put_str(out, buf_text(&name), equals + 1);
    }
    put_str(out, "PBS_O_QUEUE", member->first_queue);
    put_str(out, "PBS_O_HOST", job->owner.host);
    put_end(out);
}

static void add_tag(struct buf *out, const char *opening, const char *element)
{
    buf_add_text(out, opening);
    buf_add_text(out, element);
    buf_add_char(out, '>');
}

/* PBS shows a command and its arguments as XML elements. */
static void add_element(struct buf *out, const char *element, const char *text)
{
    static const char special[] = "<>&\"'";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"};
    add_tag(out, "<jsdl-hpcpa:", element);
    while (*text) {
        size_t span = strcspn(text, special);
        buf_add(out, text, span);
        text += span;
        if (*text)
            buf_add_text(out, entities[strchr(special, *text++) - special]);
    }
    add_tag(out, "</jsdl-hpcpa:", element);
}

static void put_of_command(struct writer *out, enum job_attribute which, const wire_value *command)
{
    /* More than this would not fit in a reply once it is marked up. */
    const size_t most_shown = 1 << 20;
    AUTO_BUF struct buf text = {0};
    wire_list words = get_list(command, "arguments");
    size_t first_argument = get_bool(command, "has_script") ? 0 : 1;
    if (which == JOB_SUBMIT_ARGUMENTS)
        buf_add_text(&text, get_text(command, "submit_arguments"));
    if (which == JOB_EXECUTABLE && first_argument && words.size)
        add_element(&text, "Executable", as_str(words.ptr));
    for (size_t i = first_argument;
         which == JOB_ARGUMENT_LIST && i < words.size && text.size < most_shown; i++)
        add_element(&text, "Argument", as_str(&words.ptr[i]));
    buf_resize(&text, text.size < most_shown ? text.size : most_shown);
    if (text.size)
        put_str(out, job_attributes[which].name, buf_text(&text));
}

bool is_of_command(enum job_attribute which)
{
    return which == JOB_SUBMIT_ARGUMENTS || which == JOB_EXECUTABLE || which == JOB_ARGUMENT_LIST;
}

bool put_of_program(struct program_view *view, enum job_attribute which, struct writer *out)
{
    struct bytes body;
    struct error err;
    if (which == JOB_VARIABLE_LIST) {
        content_get(view->server, &view->member->program->variables, &body);
        put_variables(out, body, view->job, view->member);
        return true;
    }
    if (!is_of_command(which))
        return false;
    if (!view->command) {
        content_get(view->server, &view->member->program->command, &body);
        view->command = message_decode(body.data, body.size, &err);
    }
    if (view->command)
        put_of_command(out, which, view->command->body);
    return true;
}

#include "server/view_program.h"

static void put_variables(struct writer *out, struct bytes variables, const struct job *job,
                          const struct member *member)
{
    put_map(out, job_attributes[JOB_VARIABLE_LIST].name);
    for (const char *entry = variables.data; entry < variables.data + variables.size;
         entry += strlen(entry) + 1) {
        size_t size = strcspn(entry, "=");
        AUTO_FREE char *name = xmemdup(entry, size);
        if (entry[size] && !text_equal(name, "PBS_O_QUEUE") && !text_equal(name, "PBS_O_HOST"))
            put_str(out, name, entry + size + 1);
    }
    put_str(out, "PBS_O_QUEUE", member->first_queue);
    put_str(out, "PBS_O_HOST", job->owner.host);
    put_end(out);
}

/* PBS shows a command and its arguments as XML elements. */
static void add_element(struct buf *out, const char *element, const char *text)
{
    buf_printf(out, "<jsdl-hpcpa:%s>", element);
    for (; *text; text++) {
        const char *entity = *text == '<'    ? "&lt;"
                             : *text == '>'  ? "&gt;"
                             : *text == '&'  ? "&amp;"
                             : *text == '"'  ? "&quot;"
                             : *text == '\'' ? "&apos;"
                                             : NULL;
        if (entity)
            buf_add_text(out, entity);
        else
            buf_add_char(out, *text);
    }
    buf_printf(out, "</jsdl-hpcpa:%s>", element);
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

bool put_of_program(struct server *server, const struct job *job, const struct member *member,
                    enum job_attribute which, struct writer *out)
{
    struct bytes body;
    struct error err;
    if (which == JOB_VARIABLE_LIST) {
        content_get(server, &member->program->variables, &body);
        put_variables(out, body, job, member);
        return true;
    }
    if (which != JOB_SUBMIT_ARGUMENTS && which != JOB_EXECUTABLE && which != JOB_ARGUMENT_LIST)
        return false;
    content_get(server, &member->program->command, &body);
    AUTO_MESSAGE struct message *command = message_decode(body.data, body.size, &err);
    if (command)
        put_of_command(out, which, command->body);
    return true;
}

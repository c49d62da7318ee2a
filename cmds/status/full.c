#include "cmds/status/full.h"

#include "common/pbs/attribute.h"
#include "common/render/printable.h"

enum {
    WRAP_COLUMN = 78,
    TAB_WIDTH = 8,
};

static void add_variable_text(struct buf *out, const char *text)
{
    while (*text) {
        size_t span = strcspn(text, ",\"\\");
        buf_add(out, text, span);
        text += span;
        if (*text)
            buf_printf(out, "\\%c", *text++);
    }
}

static void add_variables(struct buf *out, const wire_value *variables)
{
    wire_each(pair, as_map(variables)) {
        buf_separate(out, ",");
        add_variable_text(out, wire_key(pair));
        buf_add_char(out, '=');
        add_variable_text(out, as_str(&pair->val) ? as_str(&pair->val) : "");
    }
}

void each_field(const wire_value *attributes, enum time_style style,
                void (*visit)(struct output *output, struct field field), struct output * output)
{
    AUTO_BUF struct buf name = {0}, value = {0};
    wire_each(pair, as_map(attributes)) {
        const char *key = wire_key(pair);
        buf_resize(&value, 0);
        if (strcmp(key, job_attributes[JOB_VARIABLE_LIST].name) == 0) {
            add_variables(&value, &pair->val);
        } else if (pair->val.type != MSGPACK_OBJECT_MAP) {
            value_add(&value, &pair->val, style);
        } else {
            wire_each(resource, as_map(&pair->val)) {
                buf_resize(&name, 0);
                buf_resize(&value, 0);
                buf_add_text(&name, key);
                buf_add_char(&name, '.');
                buf_add_text(&name, wire_key(resource));
                value_add(&value, &resource->val, style);
                visit(output, (struct field){buf_text(&name), buf_text(&value)});
            }
            continue;
        }
        visit(output, (struct field){key, buf_text(&value)});
    }
}

/* Returns the column. Unlike PBS, it keeps the bytes of a character together. */
static size_t add_long_piece(struct buf *out, size_t column, const char *piece, size_t size)
{
    for (;;) {
        size_t line = column > WRAP_COLUMN ? 1 : WRAP_COLUMN + 1 - column;
        if (line > size) {
            buf_add(out, piece, size);
            return column + size;
        }
        while (line < size && continues_character(piece[line]))
            line++;
        buf_add(out, piece, line);
        buf_add_text(out, "\n\t");
        piece += line;
        size -= line;
        column = TAB_WIDTH;
    }
}

void add_wrapped(struct buf *out, size_t column, const char *text)
{
    for (const char *piece = text; *piece;) {
        size_t size = (size_t)(strchrnul(piece, ',') - piece);
        if (column + size < WRAP_COLUMN) {
            buf_add(out, piece, size);
            column += size;
        } else {
            if (piece != text) {
                buf_add_text(out, "\n\t");
                column = TAB_WIDTH + 1;
            }
            column = add_long_piece(out, column, piece, size);
        }
        piece += size;
        if (*piece)
            buf_add_char(out, *piece++);
    }
}

/* Returns the width of what it added. */
static size_t add_name(struct buf *out, const char *name)
{
    size_t start = out->size;
    buf_add_text(out, "    ");
    printable_add(out, name);
    buf_add_text(out, " = ");
    return out->size - start;
}

static void wrapped_field(struct output *output, struct field field)
{
    buf_resize(&output->scratch, 0);
    printable_add(&output->scratch, field.value);
    add_wrapped(&output->out, add_name(&output->out, field.name), buf_text(&output->scratch));
    buf_add_char(&output->out, '\n');
}

static void unwrapped_field(struct output *output, struct field field)
{
    add_name(&output->out, field.name);
    printable_add(&output->out, field.value);
    buf_add_char(&output->out, '\n');
}

/* Variable_List's own escapes of a comma and a quote stay as they are, as in PBS. */
void dsv_escape(struct output *output, const char *text)
{
    AUTO_BUF struct buf escaped = {0};
    for (; *text; text++) {
        if (*text == '\\' && text[1] == '\\') {
            buf_add_text(&escaped, "\\\\\\");
            text++;
        } else if (*text == '\\' && (text[1] == ',' || text[1] == '"')) {
            buf_add_char(&escaped, *text++);
        } else if (*text == '\\' || (*text != '\n' && text_starts_with(text, output->delimiter))) {
            buf_add_char(&escaped, '\\');
        }
        buf_add_char(&escaped, *text);
    }
    printable_add(&output->out, buf_text(&escaped));
}

void dsv_field(struct output *output, struct field field)
{
    buf_add_text(&output->out, output->delimiter);
    printable_add(&output->out, field.name);
    buf_add_char(&output->out, '=');
    dsv_escape(output, field.value);
}

void print_full(struct output *output, const char *label, const char *name,
                const wire_value *attributes, bool wrap)
{
    if (output->format == FORMAT_JSON) {
        json_open(&output->json, name, '{');
        wire_each(pair, as_map(attributes))
            json_value(&output->json, wire_key(pair), &pair->val, TIME_LOCAL);
        json_close(&output->json, '}');
        return;
    }
    buf_add_text(&output->out, label);
    buf_add_text(&output->out, ": ");
    printable_add(&output->out, name);
    if (output->format == FORMAT_DSV) {
        each_field(attributes, TIME_LOCAL, dsv_field, output)
            ;
    } else {
        buf_add_char(&output->out, '\n');
        each_field(attributes, TIME_LOCAL, wrap ? wrapped_field : unwrapped_field, output)
            ;
    }
    buf_add_char(&output->out, '\n');
}

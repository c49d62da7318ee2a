#include "cmds/admin/hook_contents.h"

#include <errno.h>
#include <fcntl.h>
#include <resolv.h>
#include <sys/param.h>

#include "cmds/admin/layout.h"
#include "common/base/io.h"

enum {
    MAX_FILE = 24 << 20,
    BYTES_PER_LINE = 57,
    LINE_SIZE = BYTES_PER_LINE / 3 * 4 + 1,
};

struct transfer transfer_of(const struct command *command)
{
    const struct change *words = command->changes.items;
    return (struct transfer){words[0].name, text_equal(words[1].name, "base64"),
                             command->changes.count > 2 ? words[2].name : "-"};
}

static void add_base64(struct buf *out, const char *text)
{
    char line[LINE_SIZE];
    for (size_t at = 0, size = strlen(text); at < size; at += BYTES_PER_LINE) {
        b64_ntop((const unsigned char *)text + at, MIN(size - at, BYTES_PER_LINE), line,
                 sizeof line);
        buf_printf(out, "%s\n", line);
    }
}

static bool decode_base64(struct buf *content)
{
    AUTO_BUF struct buf text = *content;
    *content = (struct buf){0};
    int size = b64_pton(buf_text(&text), (unsigned char *)buf_reserve(content, text.size + 1),
                        text.size + 1);
    buf_resize(content, size < 0 ? 0 : (size_t)size);
    return size >= 0;
}

static bool read_standard_input(struct buf *content)
{
    for (int c = 0; content->size <= MAX_FILE && (c = getchar()) != EOF;)
        buf_add_char(content, (char)c);
    if (content->size > MAX_FILE)
        errno = EFBIG;
    return feof(stdin);
}

bool transfer_read(const struct transfer *transfer, struct script *script, struct buf *content,
                   struct error *err)
{
    bool from_input = text_equal(transfer->path, "-");
    if (from_input && transfer->base64 && script->input == stdin)
        script_read_paragraph(script, content);
    else if (!(from_input ? read_standard_input(content)
                          : read_file_at(AT_FDCWD, transfer->path, MAX_FILE, content)))
        return fail_plain(err, E_NONE, "%s - %s", transfer->path, strerror(errno));
    return !transfer->base64 || decode_base64(content) ||
           fail_plain(err, E_NONE, "%s - it is not in base64", transfer->path);
}

bool hook_import(struct client *client, const char *name, const struct transfer *transfer,
                 const struct buf *content, struct error *err)
{
    BEGIN_CHANGE(client, import_request,
                 {.file = {name, transfer->content_type},
                  .content = {buf_text(content), content->size},
                  .json = text_equal(strrchr(transfer->path, '.'), ".json")});
    return cli_carry_out(client, err);
}

static bool fetch(struct client *client, const char *name, const struct transfer *transfer,
                  struct buf *out, struct error *err)
{
    BEGIN_QUERY(client, export_request, {.file = {name, transfer->content_type}});
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(export_reply), err);
    const char *content = reply ? READ(export_reply, reply->body).content : NULL;
    if (content)
        (transfer->base64 ? add_base64 : buf_add_text)(out, content);
    return reply != NULL;
}

bool hook_export(struct client *client, const char *name, const struct transfer *transfer,
                 struct error *err)
{
    AUTO_BUF struct buf content = {0};
    if (!fetch(client, name, transfer, &content, err))
        return false;
    if (text_equal(transfer->path, "-")) {
        fputs(buf_text(&content), stdout);
        return true;
    }
    /* A config file may hold a secret. */
    AUTO_CLOSE int fd = open(transfer->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (fd >= 0 && write_all(fd, buf_text(&content), content.size)) ||
           fail_plain(err, E_NONE, "%s - %s", transfer->path, strerror(errno));
}

bool hooks_print(struct client *client, const object_list *hooks, struct buf *out,
                 struct error *err)
{
    static const struct transfer parts[] = {{"application/x-python", true, "-"},
                                            {"application/x-config", true, "-"}};
    if (hooks->count)
        layout_heading(out, "Create hooks and set their properties.");
    vec_each(hook, hooks) {
        layout_print(out, KIND_HOOK, &(object_list){.items = hook, .count = 1});
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            buf_printf(out, "import hook %s %s base64 -\n", hook->name, parts[i].content_type);
            if (!fetch(client, hook->name, &parts[i], out, err))
                return false;
            buf_add_char(out, '\n');
        }
    }
    return true;
}

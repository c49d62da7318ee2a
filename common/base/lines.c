#include "common/base/lines.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/utf8.h"

enum {
    /* Room for the exec_vnode of the largest job. */
    MAX_LINE_SIZE = 64 << 20,
    BLOCK_SIZE = 64 << 10,
};

struct lines {
    gzFile file;
    char *name;
    struct buf line;
    size_t number;
    size_t taken, taken_before; /* the numbers of the last two lines that were given out */
    bool put_back;
    char *unread, *end; /* within `block`; there is a NUL at the end */
    char block[BLOCK_SIZE + 1];
};

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

strings files_under(const char *path)
{
    strings files = {0};
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);
    if (!walk) {
        vec_push(&files, xstrdup(path));
        return files;
    }
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_level != FTS_ROOTLEVEL && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_info != FTS_DC)
            vec_push(&files, xstrdup(entry->fts_path));
    }
    fts_close(walk);
    return files;
}

struct lines *lines_open(const char *path, struct error *err)
{
    bool piped = text_equal(path, "-");
    gzFile file = piped ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file) {
        error_set_errno(err, "cannot open %s", path);
        return NULL;
    }
    struct lines *lines = NEW(struct lines);
    lines->file = file;
    lines->name = xstrdup(piped ? "standard input" : path);
    return lines;
}

void lines_close_indirect(struct lines **lines)
{
    if (!*lines)
        return;
    gzclose((*lines)->file);
    free((*lines)->name);
    buf_free(&(*lines)->line);
    free(*lines);
}

static enum read_result unreadable(const struct lines *lines, const char *cause, struct error *err)
{
    error_set(err, E_SYSTEM, "", "cannot read %s at line %zu: %s", lines->name, lines->number,
              cause);
    return READ_FAILED;
}

static bool has_more(struct lines *lines)
{
    if (lines->unread == lines->end) {
        int size = gzread(lines->file, lines->block, BLOCK_SIZE);
        lines->unread = lines->block;
        lines->end = lines->block + (size > 0 ? size : 0);
        *lines->end = '\0';
    }
    return lines->unread < lines->end;
}

/* Up to a CR, an LF or a NUL. It is several times as fast as strcspn. */
static size_t line_span(const char *text)
{
    size_t size = (size_t)(strchrnul(text, '\n') - text);
    const char *carriage_return = memchr(text, '\r', size);
    return carriage_return ? (size_t)(carriage_return - text) : size;
}

/* A line ends with LF, CR LF or CR. */
static enum read_result read_line(struct lines *lines, struct error *err)
{
    int status = Z_OK;
    buf_resize(&lines->line, 0);
    lines->number++;
    while (has_more(lines)) {
        const char *next = lines->unread;
        if (*next == '\n' || *next == '\r') {
            bool may_be_pair = *lines->unread++ == '\r';
            if (may_be_pair && has_more(lines) && *lines->unread == '\n')
                lines->unread++;
            return READ_OK;
        }
        size_t size = *next ? line_span(next) : 1;
        if (lines->line.size + size > MAX_LINE_SIZE)
            return unreadable(lines, "the line is longer than 64 MiB", err);
        buf_add(&lines->line, next, size);
        lines->unread += size;
    }
    gzerror(lines->file, &status);
    if (status == Z_OK)
        return lines->line.size ? READ_OK : READ_END;
    return unreadable(
        lines, status == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut short", err);
}

static bool is_blank(const struct buf *line)
{
    return strspn(buf_text(line), " \t") == line->size;
}

enum read_result lines_next(struct lines *lines, const char **line, struct error *err)
{
    while (!lines->put_back) {
        enum read_result result = read_line(lines, err);
        if (result != READ_OK)
            return result;
        if (text_starts_with(buf_text(&lines->line), BYTE_ORDER_MARK))
            buf_drop_front(&lines->line, strlen(BYTE_ORDER_MARK));
        if (!is_blank(&lines->line))
            break;
    }
    lines->put_back = false;
    lines->taken_before = lines->taken;
    lines->taken = lines->number;
    *line = buf_text(&lines->line);
    if (strlen(*line) != lines->line.size)
        return lines_damaged(lines, err,
                             "it holds NUL bytes, as UTF-16 and archives other than gzip do");
    return READ_OK;
}

void lines_put_back(struct lines *lines)
{
    lines->put_back = true;
    lines->taken = lines->taken_before;
}

enum read_result lines_damaged(const struct lines *lines, struct error *err, const char *format,
                               ...)
{
    AUTO_BUF struct buf problem = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&problem, format, args);
    va_end(args);
    error_set(err, E_BAD_VALUE, "", "%s, line %zu: %s", lines->name, lines->taken,
              buf_text(&problem));
    return READ_DAMAGED;
}

#include "hooks/expr/source.h"

#include <ctype.h>

#include "common/base/text.h"
#include "common/base/utf8.h"
#include "common/pbs/duration.h"
#include "common/pbs/size.h"
#include "hooks/expr/dialect.h"

#define BLANKS " \t\r\n"

enum {
    /* Characters that an error shows on each side of its column. */
    EXCERPT_REACH = 36
};

/* One printable byte for each character, so that the caret lines up and a terminal is safe. */
static char *flatten(const char *text, size_t offset, size_t *column)
{
    struct buf flat = {0};
    for (size_t i = 0; text[i]; i++) {
        if (continues_character(text[i]))
            continue;
        if (strchr(BLANKS, text[i]))
            buf_add_char(&flat, ' ');
        else
            buf_add(&flat, isprint((unsigned char)text[i]) ? &text[i] : "?", 1);
        *column += i < offset;
    }
    return buf_take(&flat);
}

static void add_excerpt(struct error *err, const char *flat, size_t column)
{
    size_t width = 2 * (size_t)EXCERPT_REACH, size = strlen(flat);
    size_t from = size > width && column > EXCERPT_REACH ? column - EXCERPT_REACH : 0;
    const char *before = from ? "..." : "", *after = size - from > width ? "..." : "";
    error_append(err, "\n  %s%.*s%s\n  %*s^", before, (int)width, flat + from, after,
                 (int)(strlen(before) + column - from), "");
}

void source_error(const struct source *source, size_t offset, enum error_code code,
                  const char *format, ...)
{
    AUTO_BUF struct buf raw = {0};
    AUTO_BUF struct buf cause = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&raw, format, args);
    va_end(args);
    text_add_printable(&cause, buf_text(&raw));
    size_t column = 0;
    AUTO_FREE char *flat = flatten(source->text, offset, &column);
    if (code == E_UNKNOWN_RESOURCE)
        error_set(source->err, code, error_phrase(code), ": %.600s in %s, column %zu",
                  buf_text(&cause), source->label, column + 1);
    else
        error_set(source->err, code, error_phrase(code), " %s, column %zu: %.600s", source->label,
                  column + 1, buf_text(&cause));
    add_excerpt(source->err, flat, column);
}

/* Of the name or number that `text` begins with. */
static size_t word_length(const char *text)
{
    return text_name_span(text, isdigit((unsigned char)*text) ? "_." : "_");
}

bool source_size_at(const struct source *source, size_t offset, int64_t *bytes)
{
    size_t length = word_length(source->text + offset);
    AUTO_FREE char *word = xmemdup(source->text + offset, length);
    struct size size = {0};
    if (!length || !isalpha((unsigned char)word[length - 1]) || !size_parse(word, &size))
        return false;
    *bytes = size.bytes;
    return true;
}

static size_t duration_length(const char *text)
{
    return isdigit((unsigned char)*text) ? text_name_span(text, "_.:") : 0;
}

bool source_duration_at(const struct source *source, size_t offset, int64_t *seconds)
{
    size_t length = duration_length(source->text + offset);
    AUTO_FREE char *word = xmemdup(source->text + offset, length);
    return length && (isalpha((unsigned char)word[length - 1]) || strchr(word, ':')) &&
           duration_parse(word, seconds);
}

/* Makes the text that Python parses, byte for byte as long as the user's. */
struct scanner {
    const struct source *source;
    char *python;
    size_t at, depth;
};

static bool scan_word(struct scanner *scanner)
{
    char *word = scanner->python + scanner->at;
    size_t length = word_length(word);
    int64_t amount = 0;
    bool is_duration =
        scanner->source->extended && source_duration_at(scanner->source, scanner->at, &amount);
    length = is_duration ? duration_length(word) : length;
    if (is_duration || source_size_at(scanner->source, scanner->at, &amount))
        memset(word, '_', length);
    else if (isdigit((unsigned char)*word) && isalpha((unsigned char)word[length - 1]) &&
             strncasecmp(word, "0x", 2) != 0 && word[length - 1] != 'e' && word[length - 1] != 'E')
        return refuse(scanner->source, scanner->at,
                      "%.*s is neither a number nor a size such as 4gb%s; put text in quotes",
                      length < EXCERPT_REACH ? (int)length : EXCERPT_REACH, word,
                      scanner->source->extended ? " or a duration such as 2h" : "");
    scanner->at += length;
    return true;
}

/* Python would join two strings into one. */
static bool check_string_ends(const struct scanner *scanner)
{
    size_t next = scanner->at + strspn(scanner->python + scanner->at, BLANKS);
    return !scanner->source->finds_slips ||
           (scanner->python[next] != '\'' && scanner->python[next] != '"') ||
           refuse(scanner->source, next, "a comma is missing before this string");
}

static bool scan_string(struct scanner *scanner)
{
    const char *text = scanner->python, *opening = text + scanner->at;
    size_t quotes = opening[1] == *opening && opening[2] == *opening ? 3 : 1;
    bool escaped = false;
    for (size_t i = scanner->at + quotes; text[i]; i++) {
        if (iscntrl((unsigned char)text[i]))
            return refuse(scanner->source, i, "a string cannot hold a control character");
        if (!escaped && strncmp(text + i, opening, quotes) == 0) {
            scanner->at = i + quotes;
            return check_string_ends(scanner);
        }
        escaped = !escaped && text[i] == '\\';
    }
    return refuse(scanner->source, scanner->at, "this quote is not closed");
}

/* A comment or a continued line would swallow what the text is later joined to. */
static bool scan_symbol(struct scanner *scanner)
{
    size_t at = scanner->at++;
    char *symbol = &scanner->python[at];
    if (strchr(BLANKS, *symbol))
        *symbol = ' ';
    if (*symbol == '#')
        return refuse(scanner->source, at, "comments are not allowed");
    if (*symbol == '\\')
        return refuse(scanner->source, at, "a backslash is allowed only inside quotes");
    if (!isprint((unsigned char)*symbol))
        return refuse(scanner->source, at,
                      "this character is not plain ASCII; retype any typographic quote or dash");
    if (strchr(")]}", *symbol) && scanner->depth > 0)
        scanner->depth--;
    if (strchr("([{", *symbol) && ++scanner->depth > scanner->source->max_depth)
        return refuse_depth(scanner->source, at);
    return true;
}

static bool scan(struct scanner *scanner)
{
    bool valid = true;
    while (valid && scanner->python[scanner->at]) {
        const char *next = scanner->python + scanner->at;
        if (*next == '\'' || *next == '"')
            valid = scan_string(scanner);
        else
            valid = word_length(next) ? scan_word(scanner) : scan_symbol(scanner);
    }
    return valid;
}

/* Python would take these for an indented block. */
static size_t leading_blanks(const struct source *source)
{
    return strspn(source->text, BLANKS);
}

static Py_ssize_t number_attribute(PyObject *object, const char *name)
{
    AUTO_REF PyObject *value = python_must(PyObject_GetAttrString(object, name));
    return PyLong_Check(value) ? PyLong_AsSsize_t(value) : 0;
}

size_t source_offset(const struct source *source, PyObject *node)
{
    return leading_blanks(source) + (size_t)number_attribute(node, "col_offset");
}

/* A SyntaxError counts characters from 1, and gives 0 for the end of the text. */
static size_t syntax_error_offset(const struct source *source, PyObject *exception)
{
    Py_ssize_t column = number_attribute(exception, "offset");
    size_t at = leading_blanks(source);
    for (; source->text[at]; at++)
        if (!continues_character(source->text[at]) && --column == 0)
            break;
    return at;
}

static bool refuse_syntax(const struct source *source)
{
    AUTO_REF PyObject *exception = python_catch();
    if (PyErr_GivenExceptionMatches(exception, PyExc_UnicodeError))
        return refuse(source, 0, "it is not valid UTF-8");
    /* What is left is the parser running out of stack. */
    if (!PyErr_GivenExceptionMatches(exception, PyExc_SyntaxError))
        return refuse_depth(source, 0);
    size_t at = syntax_error_offset(source, exception);
    if (source->text[at] && strchr("&|!", source->text[at]))
        return refuse(source, at, "invalid syntax; write 'and', 'or' and 'not' as words");
    AUTO_REF PyObject *message = python_must(PyObject_GetAttrString(exception, "msg"));
    AUTO_REF PyObject *text =
        python_must(PyUnicode_AsEncodedString(message, "utf-8", "backslashreplace"));
    /* Python's own hint offers := too. */
    if (source->text[at] == '=' || strstr(PyBytes_AS_STRING(text), "'=='"))
        return refuse(source, at, "invalid syntax; to compare, write ==");
    return refuse(source, at, "%.200s", PyBytes_AS_STRING(text));
}

static bool check_size(const struct source *source)
{
    if (strlen(source->text) > source->max_size)
        return refuse(source, source->max_size, "it is longer than %d KiB", EXPR_MAX_SIZE >> 10);
    return source->text[leading_blanks(source)] || refuse(source, 0, "it is empty");
}

PyObject *source_parse(const struct source *source)
{
    if (!check_size(source))
        return NULL;
    AUTO_FREE char *python = xstrdup(source->text);
    if (!scan(&(struct scanner){.source = source, .python = python}))
        return NULL;
    PyCompilerFlags flags = {PyCF_ONLY_AST | PyCF_IGNORE_COOKIE, PY_MINOR_VERSION};
    AUTO_REF PyObject *tree = Py_CompileStringExFlags(python + leading_blanks(source),
                                                      "<expression>", Py_eval_input, &flags, 0);
    if (!tree) {
        refuse_syntax(source);
        return NULL;
    }
    return python_must(PyObject_GetAttrString(tree, "body"));
}

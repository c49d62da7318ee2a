#include "common/base/text.h"

#include <ctype.h>

#include "common/base/utf8.h"

enum {
    MAX_NESTING = 256
};

void strings_free(strings *list)
{
    vec_each(item, list)
        free(*item);
    vec_free(list);
}

bool strings_contain(const strings *list, const char *text)
{
    vec_each(item, list)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

char *strings_join(const strings *list, const char *separator)
{
    struct buf joined = {0};
    vec_each(item, list)
        buf_printf(&joined, "%s%s", item == list->items ? "" : separator, *item);
    return buf_take(&joined);
}

strings text_split(const char *text, char separator)
{
    strings pieces = {0};
    while (text && *text) {
        const char *end = strchrnul(text, separator);
        char *piece = text_trim(xmemdup(text, (size_t)(end - text)));
        if (*piece)
            vec_push(&pieces, piece);
        else
            free(piece);
        text = *end ? end + 1 : end;
    }
    return pieces;
}

/* The closing quote for the one at `at`, or NULL. */
static const char *closing_quote(const char *at)
{
    for (const char *c = at + 1; *c; c++) {
        if (*c == *at)
            return c;
        if (*c == '\\' && c[1])
            c++;
    }
    return NULL;
}

/* The next separator outside quotes and brackets, or the end of the text. NULL if unbalanced. */
static const char *next_separator(const char *text, const char *separator)
{
    static const char openers[] = "([{", closers[] = ")]}";
    char expected[MAX_NESTING];
    size_t depth = 0;
    for (; *text; text++) {
        if (*text != *separator && isalnum((unsigned char)*text))
            continue;
        const char *opener = strchr(openers, *text);
        if (depth == 0 && text_starts_with(text, separator))
            return text;
        if (*text == '"' || *text == '\'') {
            text = closing_quote(text);
            if (!text)
                return NULL;
        } else if (opener) {
            if (depth == MAX_NESTING)
                return NULL;
            expected[depth++] = closers[opener - openers];
        } else if (strchr(closers, *text) && (depth == 0 || expected[--depth] != *text)) {
            return NULL;
        }
    }
    return depth == 0 ? text : NULL;
}

bool text_split_nested(const char *text, const char *separator, strings *pieces)
{
    size_t before = pieces->count;
    for (const char *end; (end = next_separator(text, separator)); text = end + strlen(separator)) {
        vec_push(pieces, xmemdup(text, (size_t)(end - text)));
        if (!*end)
            return true;
    }
    while (pieces->count > before)
        free(pieces->items[--pieces->count]);
    return false;
}

char *text_unquote(char *text)
{
    const char *end = *text == '"' || *text == '\'' ? closing_quote(text) : NULL;
    if (end && end[1] == '\0') {
        size_t size = (size_t)(end - text) - 1;
        memmove(text, text + 1, size);
        text[size] = '\0';
    }
    return text;
}

char *text_trim(char *text)
{
    const char *start = text + strspn(text, " \t\r\n");
    size_t size = strlen(start);
    while (size && strchr(" \t\r\n", start[size - 1]))
        size--;
    memmove(text, start, size);
    text[size] = '\0';
    return text;
}

bool text_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(text, prefixes[i]))
            return true;
    return false;
}

size_t text_name_span(const char *text, const char *punctuation)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || (text[size] && strchr(punctuation, text[size])))
        size++;
    return size;
}

int text_choice(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(text, words[i]) == 0)
            return (int)i;
    return -1;
}

bool text_scan_digits(const char **cursor, int64_t *number)
{
    const char *c = *cursor;
    int64_t value = 0;
    if (!isdigit((unsigned char)*c))
        return false;
    for (; isdigit((unsigned char)*c); c++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *c - '0', &value))
            return false;
    *cursor = c;
    *number = value;
    return true;
}

bool text_scan_decimal(const char **cursor, int64_t *whole, double *fraction)
{
    *fraction = 0;
    if (!text_scan_digits(cursor, whole))
        return false;
    if (**cursor != '.')
        return true;
    const char *first = ++*cursor;
    *cursor += strspn(first, "0123456789");
    for (const char *c = *cursor; c > first; c--)
        *fraction = (*fraction + (c[-1] - '0')) / 10;
    return *cursor > first;
}

bool text_to_int(const char *text, int64_t *number)
{
    bool negative = *text == '-';
    if (negative || *text == '+')
        text++;
    if (!text_scan_digits(&text, number) || *text)
        return false;
    if (negative)
        *number = -*number;
    return true;
}

void text_add_printable(struct buf *out, const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    buf_add(out, text, plain);
    for (const unsigned char *c = (const unsigned char *)text + plain; *c;) {
        size_t size = *c < 0x80 ? 1 : character_size((const char *)c);
        size += !size;
        /* 0x9b, alone or as U+009B, acts as ESC [ does. */
        bool controls = (*c < ' ' && *c != '\t') || (*c >= 0x7f && *c <= 0x9f) ||
                        (*c == 0xc2 && size == 2 && c[1] <= 0x9f);
        for (const unsigned char *end = c + size; c < end; c++) {
            if (*c == '\n')
                buf_add_text(out, "\\n");
            else if (controls)
                buf_printf(out, "\\x%02x", *c);
            else
                buf_add_char(out, (char)*c);
        }
    }
}

void text_add_shell_word(struct buf *out, const char *text)
{
    if (*text && !text[text_name_span(text, "/._-+,")]) {
        buf_add_text(out, text);
        return;
    }
    buf_add_char(out, '\'');
    for (const char *c = text; *c; c++) {
        if (*c == '\'')
            buf_add_text(out, "'\\''");
        else
            buf_add_char(out, *c);
    }
    buf_add_char(out, '\'');
}

bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool text_has_word(const char *text, const char *word)
{
    for (const char *at = text; at && (at = strcasestr(at, word)); at++)
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
            return true;
    return false;
}

char *text_random_hex(size_t size)
{
    AUTO_FREE unsigned char *bytes = xmalloc(size);
    struct buf text = {0};
    arc4random_buf(bytes, size);
    for (size_t i = 0; i < size; i++)
        buf_printf(&text, "%02X", bytes[i]);
    return buf_take(&text);
}

#include "cmds/quiver/host_range.h"

#include <inttypes.h>
#include <string.h>

#include "cmds/quiver/report.h"

enum {
    MAX_HOSTS = 100000
};

static _Noreturn void refuse(const char *range)
{
    die("'%s' is neither a host's name nor a range such as n[001-500]", range);
}

static void check_count(size_t count)
{
    if (count >= MAX_HOSTS)
        die("at most %d hosts can be invited at once", MAX_HOSTS);
}

/* Reads the list in the brackets at `*cursor`, and moves past it. The first of two numbers sets the
 * width. */
static strings read_numbers(const char *range, const char **cursor)
{
    strings numbers = {0};
    do {
        const char *start = ++*cursor;
        int64_t first = 0;
        if (!text_scan_digits(cursor, &first))
            refuse(range);
        int width = (int)(*cursor - start);
        int64_t last = first;
        if (**cursor == '-') {
            ++*cursor;
            if (!text_scan_digits(cursor, &last) || last < first)
                refuse(range);
        }
        for (int64_t step = 0; step <= last - first; step++) {
            check_count(numbers.count);
            vec_push(&numbers, xasprintf("%0*" PRId64, width, first + step));
        }
    } while (**cursor == ',');
    if (*(*cursor)++ != ']')
        refuse(range);
    return numbers;
}

/* Makes each text once for each ending. */
static void extend(strings *texts, const strings *endings)
{
    strings longer = {0};
    vec_each(text, texts) {
        vec_each(ending, endings) {
            check_count(longer.count);
            vec_push(&longer, xasprintf("%s%s", *text, *ending));
        }
    }
    strings_free(texts);
    *texts = longer;
}

void host_range_expand(const char *range, strings *names)
{
    AUTO_STRINGS strings found = {0};
    vec_push(&found, xstrdup(""));
    for (const char *cursor = range; *cursor;) {
        size_t size = strcspn(cursor, "[");
        AUTO_STRINGS strings endings = size ? (strings){0} : read_numbers(range, &cursor);
        if (size)
            vec_push(&endings, xmemdup(cursor, size));
        cursor += size;
        extend(&found, &endings);
    }
    vec_each(name, &found) {
        check_count(names->count);
        vec_push(names, xstrdup(*name));
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *host_named_twice(const strings *names)
{
    AUTO_FREE char **sorted = xcalloc(names->count + 1, sizeof *sorted);
    for (size_t i = 0; i < names->count; i++)
        sorted[i] = names->items[i];
    qsort((void *)sorted, names->count, sizeof *sorted, compare_texts);
    for (size_t i = 1; i < names->count; i++)
        if (text_equal(sorted[i - 1], sorted[i]))
            return sorted[i];
    return NULL;
}

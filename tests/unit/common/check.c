#include "tests/unit/common/check.h"

void check_examples(char *(*canonical)(const char *input), const struct example *examples,
                    size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        AUTO_FREE char *got = canonical(example->input);
        if (!text_equal(got, example->expected))
            fail_msg("'%s' gave %s, not %s", example->input, got ? got : "a refusal",
                     example->expected ? example->expected : "a refusal");
    }
}

void assert_taken(char *text, const char *expected)
{
    assert_non_null(text);
    assert_string_equal(text, expected);
    free(text);
}

void assert_error(const struct error *err, enum error_code code, const char *detail)
{
    if (err->code != code || !text_starts_with(err->text, error_phrase(code)) ||
        !strstr(err->text, detail))
        fail_msg("got %d '%s', not %d with '%s'", err->code, err->text, code, detail);
}

int64_t random_below(int64_t bound)
{
    static unsigned short seed[3] = {1, 2, 3};
    int64_t high = nrand48(seed);
    return (high << 31 | nrand48(seed)) % bound;
}

char *random_pieces(const char *const *pieces, int most)
{
    struct buf text = {0};
    int count = 1;
    while (pieces[count])
        count++;
    for (int64_t left = random_below(most + 1); left > 0; left--)
        buf_add_text(&text, pieces[random_below(count)]);
    return buf_take(&text);
}

char *random_text(const char *pieces, int most)
{
    AUTO_FREE char *copy = xstrdup(pieces);
    VEC(const char *) list = {0};
    for (char *rest = copy; rest;)
        vec_push(&list, strsep(&rest, "|"));
    vec_push(&list, NULL);
    char *text = random_pieces(list.items, most);
    vec_free(&list);
    return text;
}

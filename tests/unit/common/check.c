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

char *random_text(const char *pieces, int most)
{
    VEC(const char *) starts = {0};
    vec_push(&starts, pieces);
    for (const char *c = pieces; *c; c++)
        if (*c == '|')
            vec_push(&starts, c + 1);
    struct buf text = {0};
    for (int64_t left = random_below(most + 1); left > 0; left--) {
        const char *piece = starts.items[random_below((int64_t)starts.count)];
        buf_add(&text, piece, strcspn(piece, "|"));
    }
    vec_free(&starts);
    return buf_take(&text);
}

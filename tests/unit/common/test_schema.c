#include "common/proto/basics.h"
#include "tests/unit/common/check.h"

#define DESCRIPTION "tests/unit/common/schema_sample.def"
#include "common/proto/declare.h"

static struct message *take(struct writer *out)
{
    struct error err;
    struct bytes frames = writer_bytes(out);
    struct message *message = frame_take(&frames, &err);
    writer_free(out);
    return message;
}

static struct sample random_sample(void)
{
    return (struct sample){
        .call.ask = random_below(3),
        .name = random_below(2) ? "" : "a name",
        .flag = random_below(2),
        .count = random_below(3) - 1,
        .mask = random_below(2) ? GIVEN(random_below(2)) : (struct maybe_int){0},
        .when = random_below(2) * 1800000000,
        .share = (double)random_below(2) / 4,
        .data = {random_below(2) ? "a\0b" : NULL, 3},
        .origin = {random_below(2), random_below(2) ? "here" : NULL},
    };
}

TEST(what_is_written_is_read)
{
    for (int round = 0; round < 500; round++) {
        struct writer out = {0};
        struct error err;
        struct sample sent = random_sample();
        PUT_MESSAGE(&out, sample, sent);
        AUTO_MESSAGE struct message *message = take(&out);
        assert_true(IS_MESSAGE(message, sample));
        assert_true(schema_check(SCHEMA(sample), message->body, &err));
        struct sample got = READ(sample, message->body);
        assert_int_equal(got.call.ask, sent.call.ask);
        assert_string_equal(got.name, sent.name);
        assert_true(got.flag == sent.flag && got.count == sent.count && got.when == sent.when);
        assert_true(got.mask.given == sent.mask.given && got.mask.value == sent.mask.value);
        assert_true(got.share == sent.share && got.origin.x == sent.origin.x);
        assert_int_equal(got.data.size, sent.data.data ? 3 : 0);
        assert_int_equal(!got.origin.label, !sent.origin.label);
        assert_int_equal(!get(message->body, KEY(sample, count)), sent.count == 0);
    }
}

static struct writer *begin(struct writer *out)
{
    return BEGIN_MESSAGE(out, sample, {.name = "n"});
}

/* `detail` is NULL if the message is valid. */
static void end(struct writer *out, const char *detail)
{
    struct error err;
    frame_end(out);
    AUTO_MESSAGE struct message *message = take(out);
    assert_int_equal(schema_check(SCHEMA(sample), message->body, &err), !detail);
    if (detail)
        assert_error(&err, E_PROTOCOL, detail);
}

TEST(a_missing_field_is_named_at_any_depth)
{
    struct writer out = {0};
    end(BEGIN_MESSAGE(&out, sample, {.flag = true}), "lacks the field name");
    frame_begin(&out, SCHEMA(sample)->op);
    end(&out, "lacks the field ask");
    put_map(begin(&out), KEY(sample, origin));
    put_end(&out);
    end(&out, "lacks the field x");
    put_list(begin(&out), KEY(sample, path));
    PUT_PART(&out, NULL, point, {.x = 1});
    put_map(&out, NULL);
    put_end(&out);
    put_end(&out);
    end(&out, "lacks the field x");
}

TEST(a_wrong_type_is_refused)
{
    struct writer out = {0};
    for (const struct schema_field *field = SCHEMA(sample)->fields(); field->type; field++) {
        if (!field->name || field->required)
            continue;
        put_bool(begin(&out), field->name, true);
        end(&out, field->name);
        put_list(begin(&out), field->name);
        put_int(&out, NULL, 1);
        put_end(&out);
        end(&out, field->name);
    }
}

TEST(nil_and_unknown_fields_pass)
{
    struct writer out = {0};
    put_nil(begin(&out), KEY(sample, count));
    put_int(&out, "from_a_later_release", 1);
    end(&out, NULL);
}

TEST(a_failure_stands_in_for_the_later_fields_alone)
{
    struct writer out = {0};
    struct error refusal = {E_BAD_VALUE, "no"};
    put_error(BEGIN_MESSAGE(&out, answer_message, {}), &refusal);
    end(&out, NULL);
    frame_begin(&out, SCHEMA(sample)->op);
    put_error(&out, &refusal);
    end(&out, "lacks the field ask");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_is_read),
        cmocka_unit_test(a_missing_field_is_named_at_any_depth),
        cmocka_unit_test(a_wrong_type_is_refused),
        cmocka_unit_test(nil_and_unknown_fields_pass),
        cmocka_unit_test(a_failure_stands_in_for_the_later_fields_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "common/pbs/place.h"
#include "tests/unit/common/check.h"

TEST(parts_come_in_any_order_and_case)
{
    static const struct {
        const char *text;
        struct place place;
    } examples[] = {
        {"free", {PLACE_FREE, WORD_NONE, ""}},
        {"excl", {PLACE_FREE, WORD_EXCL, ""}},
        {"Scatter:EXCLHOST", {PLACE_SCATTER, WORD_EXCLHOST, ""}},
        {"shared:pack", {PLACE_PACK, WORD_SHARED, ""}},
        {"group=rack:vscatter", {PLACE_VSCATTER, WORD_NONE, "rack"}},
    };
    each_row(row, examples) {
        struct place place;
        struct error err;
        assert_true(place_parse(row->text, &place, &err));
        assert_int_equal(place.arrangement, row->place.arrangement);
        assert_int_equal(place.word, row->place.word);
        assert_string_equal(place.group, row->place.group);
    }
}

TEST(each_part_is_given_at_most_once)
{
    AUTO_FREE char *long_group = xasprintf("group=%064d", 0);
    const char *const texts[] = {"",       "spread",          "pack:scatter", "excl:shared",
                                 "group=", "group=a:group=b", long_group};
    each_row(text, texts) {
        struct place place;
        struct error err;
        assert_false(place_parse(*text, &place, &err));
        assert_error(&err, E_BAD_VALUE, "Resource_List.place");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_come_in_any_order_and_case),
        cmocka_unit_test(each_part_is_given_at_most_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

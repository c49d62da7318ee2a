#include "common/base/heap.h"
#include "tests/unit/common/check.h"

enum {
    IDS = 40,
    ABSENT = -1,
};

struct item {
    int64_t key, id;
};

typedef VEC(struct item) item_heap;

static int64_t key_of[IDS];
static size_t index_of[IDS];

static bool is_less(const void *a, const void *b)
{
    return ((const struct item *)a)->key < ((const struct item *)b)->key;
}

static void note_index(void *item, size_t index)
{
    index_of[((struct item *)item)->id] = index;
}

static const struct heap_order by_key = {is_less, note_index};

/* Few keys, so that there are ties. */
static void change_at_random(item_heap *heap)
{
    struct item item = {random_below(25), random_below(IDS)};
    size_t index = index_of[item.id];
    if (key_of[item.id] == ABSENT) {
        heap_push(heap, &by_key, item);
    } else if (random_below(2)) {
        heap_replace(heap, &by_key, index, item);
    } else {
        heap_remove(heap, &by_key, index);
        item.key = ABSENT;
    }
    key_of[item.id] = item.key;
}

static void assert_as_noted(const item_heap *heap)
{
    size_t count = 0;
    for (int64_t id = 0; id < IDS; id++) {
        if (key_of[id] == ABSENT)
            continue;
        count++;
        assert_in_range(index_of[id], 0, heap->count - 1);
        assert_int_equal(heap->items[index_of[id]].id, id);
        assert_int_equal(heap->items[index_of[id]].key, key_of[id]);
        assert_true(heap->items[0].key <= key_of[id]);
    }
    assert_int_equal(heap->count, count);
}

TEST(the_least_comes_first_and_each_item_is_where_it_was_told)
{
    for (int round = 0; round < 300; round++) {
        item_heap heap = {0};
        for (size_t id = 0; id < IDS; id++)
            key_of[id] = ABSENT;
        for (int change = 0; change < round; change++) {
            change_at_random(&heap);
            assert_as_noted(&heap);
        }
        while (heap.count) {
            key_of[heap.items[0].id] = ABSENT;
            heap_remove(&heap, &by_key, 0);
            assert_as_noted(&heap);
        }
        vec_free(&heap);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_comes_first_and_each_item_is_where_it_was_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

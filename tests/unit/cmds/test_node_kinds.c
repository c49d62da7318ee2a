#include "cmds/status/node_kinds.h"
#include "tests/unit/common/check.h"

static void offer(struct kinded_node *node, const char *name, int64_t number)
{
    AUTO_FREE char *text = value_format(TYPE_LONG, number);
    props_set(&node->available, name, text);
}

TEST(kinds_are_few_and_keep_apart_what_has_few_values)
{
    resource_table resources = resources_create();
    const struct resource *ncpus = resource_find(&resources, "ncpus");
    resource_define(&resources, "rack", TYPE_STRING, RESOURCE_HOST);
    resource_define(&resources, "serial", TYPE_LONG, RESOURCE_HOST);
    for (int round = 0; round < 100; round++) {
        kinded_nodes nodes = {0};
        int64_t count = 40 + random_below(200), racks = 1 + random_below(40);
        for (int64_t i = 0; i < count; i++) {
            struct kinded_node node = {.name = xasprintf("n%d", (int)i), .queue = ""};
            offer(&node, "ncpus", 1 + random_below(3));
            offer(&node, "rack", random_below(racks));
            offer(&node, "serial", i);
            vec_push(&nodes, node);
        }
        node_kinds_sort(&nodes, &resources);
        assert_in_range(nodes.items[count - 1].kind, 2, racks == 1 ? 2 : MAX_KINDS - 1);
        for (int64_t i = 1; i < count; i++) {
            const struct kinded_node *before = &nodes.items[i - 1], *node = before + 1;
            assert_in_range(node->kind, before->kind, before->kind + 1);
            if (node->kind == before->kind)
                assert_string_equal(node_offer(node, ncpus), node_offer(before, ncpus));
        }
        vec_each(node, &nodes) {
            free(node->name);
            props_free(&node->available);
        }
        vec_free(&nodes);
    }
    resources_free(&resources);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_are_few_and_keep_apart_what_has_few_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

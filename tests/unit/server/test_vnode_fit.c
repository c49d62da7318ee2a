#include "server/jobs/run_lifecycle.h"
#include "server/limits/vnode_fit.h"
#include "server/model/config.h"
#include "tests/unit/server/rig.h"

static void set(struct rig *rig, enum object_kind kind, const char *name, const char *attribute,
                const char *value)
{
    struct object *object = object_find(rig->server, kind, name);
    if (!object)
        object = object_put(rig->server, kind, name, &(props){0});
    props_set(&object->attributes, attribute, value);
    shapes_forget_admitted(rig->server);
    object_changed(rig->server, object);
    rig_settle(rig);
}

static struct job *submit(struct rig *rig, const char *select, const char *place)
{
    set(rig, KIND_SERVER, SINGLE_NAME, "resources_default.place", place);
    return rig_submit(rig, select, NULL);
}

static enum plan_answer propose(struct rig *rig, const struct job *job)
{
    return rig_propose(rig, job->id, job->revision, 1);
}

/* A second vnode, beside n1. */
static struct vnode *add_n2(struct rig *rig, const char *host)
{
    set(rig, KIND_NODE, "n2", "resources_available.ncpus", "4");
    set(rig, KIND_NODE, "n2", "resources_available.host", host);
    return vnode_find(rig->server, "n2");
}

RIG_TEST(a_plan_for_a_vnode_that_lacks_a_condition_is_refused)
{
    struct job *job = submit(rig, "1:host=FAR", NULL);
    assert_int_equal(propose(rig, job), PLAN_NO_FIT);
    set(rig, KIND_NODE, "n1", "resources_available.host", "far");
    assert_int_equal(propose(rig, job), PLAN_ACCEPTED);
}

RIG_TEST(a_plan_keeps_to_the_vnodes_of_its_queue)
{
    struct job *job = submit(rig, "1", NULL);
    set(rig, KIND_NODE, "n1", "queue", "other");
    assert_int_equal(propose(rig, job), PLAN_NO_FIT);
    set(rig, KIND_NODE, "n1", "queue", NULL);
    set(rig, KIND_NODE, "n2", "queue", "other,workq");
    assert_int_equal(propose(rig, job), PLAN_NO_FIT);
    object_remove(rig->server, object_find(rig->server, KIND_NODE, "n2"));
    assert_int_equal(propose(rig, job), PLAN_ACCEPTED);
}

RIG_TEST(an_arrangement_goes_by_the_host_resource)
{
    static const struct {
        const char *place;
        bool one_vnode, one_host, two_hosts;
    } cases[] = {{"free", true, true, true},
                 {"pack", true, true, false},
                 {"vscatter", false, true, true},
                 {"scatter", false, false, true}};
    struct vnode *n1 = vnode_find(rig->server, "n1");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct shape *shape = submit(rig, "2", cases[i].place)->members.items->shape;
        struct vnode *same[] = {n1, n1}, *both[] = {n1, add_n2(rig, "n1")};
        assert_int_equal(vnodes_suit(rig->server, shape, same), cases[i].one_vnode);
        assert_int_equal(vnodes_suit(rig->server, shape, both), cases[i].one_host);
        add_n2(rig, NULL);
        assert_int_equal(vnodes_suit(rig->server, shape, both), cases[i].two_hosts);
    }
}

static void check_sharing(struct rig *rig, const char *running, const char *waiting)
{
    struct vnode *n2 = add_n2(rig, NULL);
    struct job *first = submit(rig, "1", running), *second = submit(rig, "1", waiting);
    run_order(rig->server, first, INDEX_NONE, first->members.items, &n2, 0);
    add_n2(rig, "n1");
    assert_int_equal(propose(rig, second), PLAN_NO_FIT);
    add_n2(rig, NULL);
    assert_int_equal(propose(rig, second), PLAN_ACCEPTED);
}

RIG_TEST(exclhost_keeps_others_off_the_other_vnodes_of_its_host)
{
    check_sharing(rig, "exclhost", "shared");
}

RIG_TEST(exclhost_needs_the_other_vnodes_of_its_host_to_be_idle)
{
    check_sharing(rig, "shared", "exclhost");
}

RIG_TEST(chunks_on_one_vnode_must_fit_together)
{
    struct vnode *n1 = vnode_find(rig->server, "n1"), *same[] = {n1, n1};
    struct job *small = submit(rig, "2:ncpus=2", NULL), *large = submit(rig, "2:ncpus=3", NULL);
    assert_false(vnodes_have_room(rig->server, large->members.items->shape, same));
    assert_true(vnodes_have_room(rig->server, small->members.items->shape, same));
}

RIG_TEST(a_plan_for_whole_nodes_keeps_to_resources_max)
{
    struct job *job = submit(rig, "1", "excl");
    set(rig, KIND_SERVER, SINGLE_NAME, "resources_max.ncpus", "3");
    assert_int_equal(propose(rig, job), PLAN_OVER_LIMIT);
    set(rig, KIND_QUEUE, "workq", "resources_max.ncpus", "4");
    assert_int_equal(propose(rig, job), PLAN_ACCEPTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_for_a_vnode_that_lacks_a_condition_is_refused),
        cmocka_unit_test(a_plan_keeps_to_the_vnodes_of_its_queue),
        cmocka_unit_test(an_arrangement_goes_by_the_host_resource),
        cmocka_unit_test(exclhost_keeps_others_off_the_other_vnodes_of_its_host),
        cmocka_unit_test(exclhost_needs_the_other_vnodes_of_its_host_to_be_idle),
        cmocka_unit_test(chunks_on_one_vnode_must_fit_together),
        cmocka_unit_test(a_plan_for_whole_nodes_keeps_to_resources_max),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

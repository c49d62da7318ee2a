#include "common/proto/events.h"
#include "server/model/vnode.h"
#include "server/report/feed.h"
#include "tests/unit/server/rig.h"

static struct follow_reply follow(struct rig *rig, int64_t from)
{
    rig_clear(&rig->user);
    PUT_FIELDS(rig_begin(&rig->user, SCHEMA(follow_request)->op), follow_request, {.from = from});
    rig_send_and_settle(rig, &rig->user);
    return READ(follow_reply, rig_reply(&rig->user));
}

RIG_TEST(a_follower_that_falls_behind_is_told)
{
    int64_t first = follow(rig, 0).next;
    struct vnode *vnode = vnode_find(rig->server, "n1");
    rig_submit(rig, "1", NULL);
    for (int i = 1; i < FEED_CAPACITY; i++)
        emit(rig->server, EVENT_VNODE_CHANGED, .vnode = vnode);
    struct follow_reply reply = follow(rig, first);
    assert_false(reply.missed);
    assert_int_equal(reply.next, first + 1000);
    assert_string_equal(READ(followed_event, as_list(reply.events).ptr).id, "1.head");

    rig_submit(rig, "1", NULL);
    reply = follow(rig, first);
    assert_true(reply.missed);
    assert_null(reply.events);
    assert_int_equal(reply.next, first + FEED_CAPACITY + 1);
    assert_false(follow(rig, first + 1).missed);
    reply = follow(rig, first + FEED_CAPACITY);
    assert_string_equal(READ(followed_event, as_list(reply.events).ptr).id, "2.head");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_follower_that_falls_behind_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

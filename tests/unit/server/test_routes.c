/* Every route checks its request against its description, after the sender's rights. */
#include "common/proto/requests.h"
#include "server/api/routes.h"
#include "server/core.h"
#include "tests/unit/server/rig.h"

/* Which of a request's fields, counted through every depth, is spoilt, and how. */
struct fault {
    enum {
        LEFT_OUT,
        WRONG_TYPE,
        WRONG_ITEM,
        FAULT_COUNT,
    } kind;
    int countdown;
    const char *field; /* once it has been reached */
};

static bool can_suffer(const struct schema_field *field, const struct fault *fault)
{
    if (fault->kind == WRONG_ITEM)
        return field->type == SCHEMA_TEXTS || (field->type == SCHEMA_LIST && field->part);
    return fault->kind == LEFT_OUT ? field->required : field->type != SCHEMA_ANY;
}

static void put_sample(struct writer *out, const struct schema *schema, struct fault *fault);

static void put_sound(struct writer *out, const struct schema_field *field, struct fault *fault)
{
    bool is_list = field->type == SCHEMA_TEXTS || field->type == SCHEMA_LIST;
    if (is_list)
        put_list(out, field->name);
    const char *key = is_list ? NULL : field->name;
    if (field->type == SCHEMA_INT || field->type == SCHEMA_MAYBE_INT) {
        put_int(out, key, 1);
    } else if (field->type == SCHEMA_TIME) {
        put_time(out, key, 1);
    } else if (field->type == SCHEMA_FLOAT) {
        put_float(out, key, 1);
    } else if (field->type == SCHEMA_BOOL) {
        put_bool(out, key, false);
    } else if (field->type == SCHEMA_BYTES) {
        put_bytes(out, key, "", 1);
    } else if (field->part || field->type == SCHEMA_MAP) {
        put_map(out, key);
        if (field->part)
            put_sample(out, field->part, fault);
        put_end(out);
    } else {
        put_str(out, key, "x");
    }
    if (is_list)
        put_end(out);
}

static void put_spoilt(struct writer *out, const struct schema_field *field, struct fault *fault)
{
    fault->field = field->name;
    if (fault->kind == WRONG_ITEM) {
        put_list(out, field->name);
        put_int(out, NULL, 1);
        put_end(out);
    } else if (fault->kind == WRONG_TYPE && field->type == SCHEMA_TEXT) {
        put_int(out, field->name, 1);
    } else if (fault->kind == WRONG_TYPE) {
        put_str(out, field->name, "x");
    }
}

static void put_sample(struct writer *out, const struct schema *schema, struct fault *fault)
{
    for (const struct schema_field *field = schema->fields(); field->type; field++) {
        if (field->type == SCHEMA_SHARED)
            put_sample(out, field->part, fault);
        else if (can_suffer(field, fault) && fault->countdown-- == 0)
            put_spoilt(out, field, fault);
        else
            put_sound(out, field, fault);
    }
}

/* It has no `version`, unless the caller adds one. */
static struct writer *begin(struct wire_end *end, const char *op)
{
    rig_clear(end);
    writer_clear(&end->out);
    frame_begin(&end->out, op);
    return &end->out;
}

/* The code is E_NONE if the request succeeds. */
static struct error outcome(struct rig *rig, struct wire_end *end)
{
    struct error err = {0};
    rig_send_and_settle(rig, end);
    const wire_value *reply = rig_heard(end, SCHEMA(reply_message)->op);
    assert_non_null(reply);
    get_error(reply, &err);
    return err;
}

/* False if the request has no field left to spoil. */
static bool try_fault(struct rig *rig, const struct route *route, struct fault fault)
{
    struct writer *out = begin(&rig->user, route->request->op);
    put_sample(out, SCHEMA(request_header), &fault);
    put_sample(out, route->request, &fault);
    if (!fault.field)
        return false;
    struct error err = outcome(rig, &rig->user);
    AUTO_FREE char *named = xasprintf("field %s", fault.field);
    if (err.code != E_PROTOCOL || !text_has_word(err.text, named))
        fail_msg("%s, with fault %d in %s: %s", route->request->op, fault.kind, named, err.text);
    return true;
}

RIG_TEST(each_field_that_is_missing_or_mistyped_is_named)
{
    for (int kind = 0; kind < FAULT_COUNT; kind++) {
        int tried = 0;
        for (const struct route *route = routes; route->request; route++)
            for (int at = 0; try_fault(rig, route, (struct fault){kind, at, NULL}); at++)
                tried++;
        assert_true(tried > 0);
    }
}

RIG_TEST(rights_come_before_fields)
{
    static const struct identity alice = {
        .uid = 1000, .user = "alice", .group = "alice", .groups = "alice", .host = "head"};
    struct wire_end end = {.peer = server_connect(rig->server, PEER_CLIENT, &alice, &end)};
    for (const struct route *route = routes; route->request; route++) {
        put_str(begin(&end, route->request->op), KEY(request_header, attempt), "x");
        assert_int_equal(outcome(rig, &end).code,
                         route->role > ROLE_ANYONE ? E_UNAUTHORIZED : E_PROTOCOL);
    }
    server_disconnect(rig->server, end.peer);
    rig_clear(&end);
    writer_free(&end.out);
}

RIG_TEST(any_release_is_served_if_the_request_is_known)
{
    for (int64_t version = 0; version <= WIRE_VERSION + 1; version++) {
        struct writer *out = begin(&rig->user, SCHEMA(ping_request)->op);
        PUT_FIELDS(out, request_header, {.version = version});
        put_str(out, "of_a_later_release", "x");
        assert_int_equal(outcome(rig, &rig->user).code, E_NONE);
    }
    begin(&rig->user, "job.teleport");
    assert_non_null(strstr(outcome(rig, &rig->user).text, "has no request 'job.teleport'"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_that_is_missing_or_mistyped_is_named),
        cmocka_unit_test(rights_come_before_fields),
        cmocka_unit_test(any_release_is_served_if_the_request_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

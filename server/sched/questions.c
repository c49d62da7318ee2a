#include "server/sched/questions.h"

#include "common/proto/protocol.h"
#include "server/jobs/job_lifecycle.h"
#include "server/sched/mirror.h"

enum call_state question_look_up(struct request *request, const char *topic,
                                 const struct schema *expected, const wire_value **answer,
                                 struct error *err)
{
    enum call_state state = call_look_up(request, topic, answer, err);
    return state == CALL_ANSWERED && !schema_check(expected, *answer, err) ? CALL_FAILED : state;
}

bool question_about_job(struct request *request, const char *topic, const struct schema *schema,
                        const struct job *job, const struct run *requeued, int64_t count)
{
    struct server *server = request->server;
    struct member *members[MAX_MEMBERS];
    size_t open_count = 0;
    vec_each(member, &job->members)
        if (member_is_open_to(server, job, requeued, member))
            members[open_count++] = member;
    if (open_count == 0)
        return false;
    struct sched_call call = {call_make(request, topic, server->scheduler),
                              text_equal(schema->op, SCHEMA(why_call)->op) ? job->owner.user : ""};
    for (size_t i = 0; i < open_count; i++) {
        mirror_shape(server, members[i]->shape);
        call_keep_shape(server, members[i]->shape);
    }
    mirror_flush(server);
    struct writer *out = peer_frame(server, server->scheduler, schema->op);
    PUT_FIELDS(out, sched_call, call);
    put_waiting_job(server, out, job, requeued, count, members, open_count);
    frame_end(out);
    return true;
}

#include "server/model/problems.h"

#include "common/base/table.h"

enum {
    SHOWN_PER_TOPIC = 5
};

struct problem {
    char *text;
    int64_t until_ms; /* 0 for no end */
    UT_hash_handle hh;
    char name[]; /* its subject */
};

struct problem_topic {
    struct problem *problems;
    UT_hash_handle hh;
    char name[];
};

static void problem_free(struct problem *problem)
{
    free(problem->text);
    free(problem);
}

void problem_clear(struct server *server, const char *topic, const char *subject)
{
    struct problem_topic *found = table_find(server->problems, topic);
    struct problem *problem = found ? table_find(found->problems, subject) : NULL;
    if (!problem)
        return;
    HASH_DEL(found->problems, problem);
    problem_free(problem);
}

void problems_clear_topic(struct server *server, const char *topic)
{
    struct problem_topic *found = table_find(server->problems, topic);
    if (found)
        table_clear(found->problems, problem_free);
}

void problem_report(struct server *server, const char *topic, const char *subject, int64_t seconds,
                    const char *format, ...)
{
    struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    problem_clear(server, topic, subject);
    struct problem_topic *found = table_open(server->problems, topic);
    struct problem *problem = table_open(found->problems, subject);
    problem->text = buf_take(&text);
    problem->until_ms = seconds ? server->now_ms + seconds * 1000 : 0;
}

static void put_topic(struct server *server, const struct problem_topic *topic, struct writer *out)
{
    size_t count = 0;
    for (struct problem *problem = topic->problems, *next; problem; problem = next) {
        next = problem->hh.next;
        if (problem->until_ms && problem->until_ms <= server->now_ms)
            problem_clear(server, topic->name, problem->name);
        else if (++count <= SHOWN_PER_TOPIC)
            put_str(out, NULL, problem->text);
    }
    if (count <= SHOWN_PER_TOPIC)
        return;
    AUTO_FREE char *rest = xasprintf("There are %zu more of that kind", count - SHOWN_PER_TOPIC);
    put_str(out, NULL, rest);
}

void problems_put(struct server *server, struct writer *out)
{
    table_each(topic, server->problems)
        put_topic(server, topic, out);
}

static void topic_free(struct problem_topic *topic)
{
    table_clear(topic->problems, problem_free);
    free(topic);
}

void problems_free(struct server *server)
{
    table_clear(server->problems, topic_free);
}

#include "hooks/expr/expr.h"
#include "tests/unit/sched/server.h"

#define NEVER "Can Never Run: "
#define NOT_NOW "Not Running: "
#define SHORT_OF "Insufficient amount of resource: "

/* A request on some nodes, and where it starts or why it does not. */
struct placing {
    const char *nodes;
    struct ask ask;
    const char *outcome;
};

#define ASK(...)                                                                                   \
    {                                                                                              \
        .select = __VA_ARGS__                                                                      \
    }

static void check(const struct placing *placing, const struct ask *running)
{
    AUTO_SERVER struct server *server = server_start(placing->nodes);
    if (running) {
        submit(server, (struct job){.members = {*running}});
        assert_string_equal(settle(server), "1@a");
    }
    int64_t job = submit(server, (struct job){.members = {placing->ask}});
    const char *start = strchr(settle(server), '@');
    assert_string_equal(start ? start + 1 : reason_of(server, job), placing->outcome);
}

TEST(arrangements)
{
    static const char nodes[] = "a ncpus=2 host=x; b ncpus=2 host=x; c ncpus=5 host=y";
    static const struct placing placings[] = {
        {nodes, ASK("5:ncpus=1"), "a+a+b+b+c"},
        {nodes, ASK("4:ncpus=1", .place = "pack"), "a+a+b+b"},
        {nodes, ASK("5:ncpus=1", .place = "pack"), "c+c+c+c+c"},
        {nodes, ASK("6:ncpus=1", .place = "pack"),
         NEVER "Not enough total nodes available on one host"},
        {nodes, ASK("2:ncpus=1", .place = "scatter"), "a+c"},
        {nodes, ASK("3:ncpus=1", .place = "scatter"), NEVER "Not enough total nodes available"},
        {nodes, ASK("3:ncpus=1", .place = "vscatter"), "a+b+c"},
        {nodes, ASK("10:ncpus=1"), NEVER SHORT_OF "ncpus (R: 10 A: 9 T: 9)"},
        {nodes, ASK("1:ncpus=6"), NEVER SHORT_OF "ncpus (R: 6 A: 5 T: 5)"},
        {"a ncpus=1; b ncpus=1 Priority=5", ASK("2:ncpus=1"), "b+a"},
        {"a ncpus=1 down", ASK("1:ncpus=1"), NOT_NOW "Not enough free nodes available"},
        {"", ASK("1:ncpus=1"), NEVER "Not enough total nodes available"},
    };
    each_row(placing, placings)
        check(placing, NULL);
}

TEST(groups)
{
    static const char nodes[] = "a ncpus=1 model=p tags=s1; b ncpus=1 model=q tags=s1,s2;"
                                "c ncpus=1 model=q tags=s2; d ncpus=1 tags=s2";
    static const struct placing placings[] = {
        {nodes, ASK("2:ncpus=1", .place = "group=model"), "b+c"},
        {nodes, ASK("3:ncpus=1", .place = "scatter:group=tags"), "b+c+d"},
        {nodes, ASK("2:ncpus=1", .place = "group=color"), "a+b"},
        {nodes, ASK("3:ncpus=1", .place = "group=model"),
         NEVER "Not enough total nodes available with the same model"},
        {nodes, ASK("1:ncpus=1", .place = "group=nosuch"), NEVER "Unknown resource: nosuch"},
    };
    each_row(placing, placings)
        check(placing, NULL);
}

TEST(resources_match_by_type)
{
    static const char nodes[] = "a ncpus=2 mem=1gb arch=linux age=1 tags=x fast=True;"
                                "b ncpus=2 mem=4gb model=p age=5 tags=x,y scratch=3gb seats=1";
    static const struct placing placings[] = {
        {nodes, ASK("1:mem=2gb"), "b"},
        {nodes, ASK("1:model=p"), "b"},
        {nodes, ASK("1:host=B+1:vnode=a"), "b+a"},
        {nodes, ASK("1:tags=\"y,x\""), "b"},
        {nodes, ASK("1:fast=false+1:fast=true"), "b+a"},
        {nodes, ASK("3:age=4"), "b+b+b"},
        {nodes, ASK("1:ncpus=1:mpiprocs=99:ompthreads=99:ngpus=0"), "a"},
        {nodes, ASK("3:ncpus=1:seats=1"), "b+a+a"},
        {nodes, ASK("2:scratch=2gb"), NEVER SHORT_OF "scratch (R: 4gb A: 3gb T: 3gb)"},
        {nodes, ASK("1:ngpus=1"), NEVER SHORT_OF "ngpus (R: 1 A: 0 T: 0)"},
        {nodes, ASK("1:age=6"), NEVER SHORT_OF "age (R: 6 A: 5 T: 5)"},
        {nodes, ASK("1:arch=sparc"), NEVER SHORT_OF "arch (sparc != linux)"},
        {nodes, ASK("1:model=p:fast=True"), NEVER SHORT_OF "fast (True != False)"},
    };
    each_row(placing, placings)
        check(placing, NULL);
}

TEST(chunks_of_several_kinds_find_their_places)
{
    static const struct placing placings[] = {
        {"a ncpus=8; b ncpus=4", ASK("1:ncpus=2+1:ncpus=8"), "b+a"},
        {"a ncpus=8; b ncpus=8", ASK("2:ncpus=3+2:ncpus=5"), "a+b+a+b"},
        {"a ncpus=4 ngpus=1; b ncpus=4", ASK("1:ncpus=4+1:ncpus=1:ngpus=1"), "b+a"},
        {"a ncpus=99; b ncpus=99; c ncpus=99", ASK("2:ncpus=99+70:ncpus=1:host=a"), NULL},
        {"a tags=x,y; b tags=x,y; c tags=x; d tags=y", ASK("2:tags=x+2:tags=y", .place = "scatter"),
         "c+a+b+d"},
        {"a ncpus=7; b ncpus=7", ASK("2:ncpus=3+4:ncpus=2"), "a+b+a+a+b+b"},
    };
    AUTO_BUF struct buf wide = {0};
    buf_add_text(&wide, "b+c");
    for (int i = 0; i < 70; i++)
        buf_add_text(&wide, "+a");
    each_row(row, placings)
        check(&(struct placing){row->nodes, row->ask, row->outcome ? row->outcome : wide.data},
              NULL);
}

TEST(queues_keep_to_their_nodes)
{
    static const char nodes[] = "a ncpus=1 queue=high; b ncpus=1 queue=high,low; c ncpus=1";
    static const struct placing placings[] = {
        {nodes, ASK("1:ncpus=1"), "c"},
        {nodes, ASK("1:ncpus=1", .queue = "low"), "b"},
        {nodes, ASK("2:ncpus=1", .queue = "high"), "a+b"},
        {nodes, ASK("3:ncpus=1", .queue = "high"), NEVER SHORT_OF "ncpus (R: 3 A: 2 T: 2)"},
    };
    each_row(placing, placings)
        check(placing, NULL);
}

TEST(sharing)
{
    static const char nodes[] = "a ncpus=8 host=x; b ncpus=8 host=x; c ncpus=8 host=y";
    static const struct ask shared = ASK("1:ncpus=1");
    static const struct placing beside_shared[] = {
        {nodes, ASK("2:ncpus=1", .place = "excl"), "b+b"},
        {nodes, ASK("2:ncpus=1", .place = "exclhost"), "c+c"},
        {"a ncpus=8", ASK("1:ncpus=1", .place = "excl"), NOT_NOW "No available resources on nodes"},
        {"a ncpus=8", ASK("1:ncpus=8"), NOT_NOW SHORT_OF "ncpus (R: 8 A: 7 T: 8)"},
        {"a ncpus=8", ASK("1:ncpus=9"), NEVER SHORT_OF "ncpus (R: 9 A: 8 T: 8)"},
    };
    each_row(placing, beside_shared)
        check(placing, &shared);
    check(&(struct placing){nodes, shared, "b"}, &(struct ask)ASK("1:ncpus=1", .place = "excl"));
    check(&(struct placing){nodes, shared, "c"},
          &(struct ask)ASK("1:ncpus=1", .place = "exclhost"));
}

#define FILTERED(text) ASK("1:ncpus=1", .filter = (text))

TEST(filters)
{
    static const char nodes[] = "a ncpus=4 model=p; b ncpus=4 model=p; c ncpus=8 model=q ngpus=2";
    static const struct placing placings[] = {
        {nodes, FILTERED("model == 'q'"), "c"},
        {nodes, FILTERED("vnode > 'a'"), "b"},
        {nodes, FILTERED("ncpus / ngpus == 4"), "c"},
        {nodes, FILTERED("ngpus == 0 and resources_free['ncpus'] == 4"), "b"},
        {nodes, ASK("3:ncpus=1", .filter = "resources_assigned['ncpus'] == 0"), "b+b+b"},
        {nodes, ASK("1:nfilter=(model == 'p')+1:nfilter=(ngpus > 0)", .filter = "host != 'a'"),
         "b+c"},
        {nodes, FILTERED("model == 'z'"), NEVER "No node satisfies nfilter"},
        {nodes, FILTERED("resources_free['ngpus'] > 2"), NEVER "No node satisfies nfilter"},
        {nodes, FILTERED("resources_assigned['ncpus'] == 3"),
         NOT_NOW "No free node satisfies nfilter at present"},
        {"a ncpus=4", FILTERED("1 / ngpus > 1"),
         NEVER "No node satisfies nfilter (division by zero on a)"},
        {nodes, ASK("1:model=p", .filter = "ngpus > 0"),
         NEVER "No node satisfies nfilter together with the queue and the rest of select"},
        {nodes, ASK("1:ncpus=8", .filter = "model == 'p'"),
         NEVER SHORT_OF "ncpus (R: 8 A: 4 T: 4) on the nodes that satisfy nfilter"},
    };
    each_row(placing, placings)
        check(placing, &(struct ask)ASK("1:ncpus=1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrangements),
        cmocka_unit_test(groups),
        cmocka_unit_test(resources_match_by_type),
        cmocka_unit_test(chunks_of_several_kinds_find_their_places),
        cmocka_unit_test(queues_keep_to_their_nodes),
        cmocka_unit_test(sharing),
        cmocka_unit_test(filters),
    };
    expr_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}

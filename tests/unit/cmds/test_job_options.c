#include "tests/unit/cmds/job_options.h"

#include "common/client/date_time.h"

TEST(values_may_be_attached_and_flags_bundled)
{
    const char *expected = "Hold_Types=u; Rerunable=False; Job_Name=b; {queue=q; walltime=5}";
    assert_submission(WORDS("-h", "-r", "n", "-N", "a", "-N", "b", "-q", "q", "-l", "walltime=5"),
                      "", expected);
    assert_submission(WORDS("-hfrn", "-Nb", "-qq@head", "-lwalltime=5"), "", expected);
}

TEST(operands_follow_the_options)
{
    struct {
        char *words[4];
        int operands;
        bool after_dashes;
    } cases[] = {
        {{"qsub", "-h", "job.sh", "-z"}, 2, false}, {{"qsub", "-h", "--", "ls"}, 3, true},
        {{"qsub", "-N", "--", "job.sh"}, 3, false}, {{"qsub", "--", "ls", "-l"}, 2, true},
        {{"qsub", "-", "--", "x"}, 1, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_JOB_OPTIONS struct job_options options = {0};
        struct arguments line = {.words = {.items = cases[i].words + 1, .count = 3}};
        struct error err;
        assert_true(job_options_parse(&options, &line, &err));
        assert_ptr_equal(line.operands.items, cases[i].words + cases[i].operands);
        assert_int_equal(line.operands.count, 4 - cases[i].operands);
        assert_int_equal(line.after_dashes, cases[i].after_dashes);
    }
}

TEST(qalter_takes_options_among_its_operands)
{
    char *words[] = {"1", "-Na", "2", "--mem", "7", "3", "-h", "u", "--", "-4"};
    AUTO_JOB_OPTIONS struct job_options options = {.source = FROM_QALTER};
    struct arguments line = {.words = {.items = words, .count = COUNT_OF(words)}};
    struct error err;
    assert_true(job_options_parse(&options, &line, &err));
    assert_taken(strings_join(&line.operands, " "), "1 2 3 -4");
    assert_string_equal(job_options_get(&options, JOB_NAME), "a");
    assert_string_equal(job_options_get(&options, JOB_HOLD_TYPES), "u");
    assert_int_equal(options.member.value, 7);
}

TEST(lists_are_split_where_they_should_be)
{
    static const char *const cases[][3] = {
        {"-l", "walltime=1:00:00,mem=1gb,", "{walltime=1:00:00; mem=1gb}"},
        {"-l", "select=1,SELECT=2", "{select=2}"},
        {"-l", "label,ncpus = 2", "{label; ncpus=2}"},
        {"-l", "ncpus=2:mem=1gb", "{select=1:ncpus=2:mem=1gb}"},
        {"-l", "nodes=1:ppn=2:mem=4gb", "{nodes=1:ppn=2:mem=4gb}"},
        {"-l", "place=pack:group=model", "{place=pack:group=model}"},
        {"-l", "software='a,b:c=d'", "{software=a,b:c=d}"},
        {"-l", "nfilter=m in ('a', 'b'),cput=1", "{cput=1; filter=m in ('a', 'b')}"},
        {"-l", "nfilter='a' == m or m == 'b'", "{filter='a' == m or m == 'b'}"},
        {"-l", "nfilter=\"m == \\\"a\\\"\"", "{filter=m == \"a\"}"},
        {"-l", "nfilter=(ncpus > 1", "{filter=(ncpus > 1}"},
        {"-l", "select=1:nfilter=(m == 'a||b')", "{select=1:nfilter=(m == 'a||b')}"},
        {"-l", "select=1 || 2,cput=3", "{select=1; cput=3}; {select=2; cput=3}"},
        {"-L", "queue=gpu@head,after=90m,ngpus=1", "{queue=gpu; after=90m; ngpus=1}"},
        {"-W", "UMASK=022,depend=after:1[],on:2,x=", "umask=22; depend=after:1[],on:2; x=; {}"},
        {"-W", "comment=it's late", "comment=it's late; {}"},
        {"-J", "1,5-9:2%3", "array_indices_submitted=1,5-9:2; max_run_subjobs=3; {}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_submission(WORDS(cases[i][0], cases[i][1]), "", cases[i][2]);
}

TEST(refusals_name_their_cause)
{
    static const char *const cases[][3] = {
        {"-l", "", "illegal -l value: the list is empty"},
        {"-l", "a b=1", "'a b=1' is not RESOURCE=VALUE"},
        {"-l", "select=1:nfilter=(a", "is not closed"},
        {"-l", "select=1||", "member 2 is empty"},
        {"-L", "select=1||2", "|| cannot be used together with -L"},
        {"-L", "tasks=4:lprocs=2", "Torque's -L tasks="},
        {"-L", "after=soon", "illegal -L value: after="},
        {"-L", "queue=", "illegal -L value: queue="},
        {"-Lcput=1", "-lselect=1||2", "|| cannot be used together with -L"},
        {"-W", "umask", "is not NAME=VALUE"},
        {"-W", "job_set=", "should be a job id"},
        {"-q", "a@", "illegally formed destination: a@"},
        {"-J", "1-3%", "illegal -J value"},
        {"-h", "-N", "option requires an argument -- 'N'"},
        {"-h", "--member", "unrecognized option '--member'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_submission_holds(WORDS(cases[i][0], cases[i][1]), "", cases[i][2]);
}

TEST(a_set_has_a_largest_size)
{
    AUTO_BUF struct buf select = {0}, script = {0};
    for (int i = 1; i <= MAX_MEMBERS + 1; i++) {
        buf_printf(&select, "%s%d", i == 1 ? "-lselect=" : "||", i);
        buf_printf(&script, "#PBS -L select=%d\n", i);
        const char *part = i > MAX_MEMBERS ? "at most 256 members" : "{select=1}";
        assert_submission_holds(WORDS(select.data), "", part);
        assert_submission_holds(NO_WORDS, script.data, part);
    }
}

TEST(a_member_beats_the_common_options)
{
    assert_submission(WORDS("-qa", "-lcput=1,nfilter=x", "-Lcput=2,queue=b,nfilter=y", "-Lmem=3"),
                      "",
                      "{queue=b; cput=2; filter=x; filter=y}; {queue=a; cput=1; mem=3; filter=x}");
}

TEST(the_command_line_beats_the_script)
{
    const char *script = "#PBS -N a -q a -l cput=1,nfilter=x -v A=1\n"
                         "#PBS -L cput=2,queue=b,nfilter=y\n"
                         "#PBS -L mem=3\n";
    assert_submission(WORDS("-Nz", "-qz", "-lcput=9,nfilter=z", "-vZ=1"), script,
                      "Job_Name=z; {queue=z; cput=9; filter=x; filter=y; filter=z}; "
                      "{queue=z; mem=3; cput=9; filter=x; filter=z}; -v=A=1; -v=Z=1");
    assert_submission(WORDS("-Lmem=9"), script,
                      "Job_Name=a; {queue=a; cput=1; mem=9; filter=x}; -v=A=1");
    assert_submission(WORDS("-lselect=3"), "#PBS -l select=1||2\n", "{select=3}");
    assert_submission(WORDS("-J1-3"), "#PBS -J 1-9%2\n", "array_indices_submitted=1-3; {}");
    assert_submission(WORDS("-q@head"), "#PBS -q a\n", "{queue=}");
}

TEST(lists_add_up_and_an_empty_value_clears_them)
{
    static const char *const cases[][3] = {
        {"-Wdepend=afterok:1", "-Wdepend=afterok:2", "depend=afterok:1,afterok:2; {}"},
        {"-Wdepend=after:1", "-Wdepend=after:1,depend=on:2", "depend=after:1,on:2; {}"},
        {"-Wdepend=afterok:1", "-Wdepend=", "{}"},
        {"-Wdepend=afterok:1", "-Wdepend=,depend=after:2", "depend=after:2; {}"},
        {"-Ma,b", "-Mb,c", "Mail_Users=a,b,c; {}"},
        {"-mb", "-mbe", "Mail_Points=be; {}"},
        {"-mb", "-mn", "Mail_Points=n; {}"},
        {"-mn", "-me", "Mail_Points=e; {}"},
        {"-Wstagein=a@h:/a", "-Wstagein=b@h:/b", "stagein=a@h:/a,b@h:/b; {}"},
        {"-S/a,/b@n1,/c@n2", "-S/d,/e@n2", "Shell_Path_List=/b@n1,/d,/e@n2; {}"},
        {"-Wgroup_list=a", "-Wgroup_list=b", "group_list=b; {}"},
        {"-Wrun_criteria=run_all,finish_one", "-Wrun_criteria=first_success",
         "run_criteria=finish_one,first_success; {}"},
        {"-lnfilter=a", "-lnfilter=b,nfilter=a", "{filter=a; filter=b}"},
        {"-lnfilter=a", "-lnfilter=,nfilter=b", "{filter=b}"},
        {"-lnfilter=a", "-Lnfilter=", "{nfilter=}"},
        {"-vA=1", "-vB=2", "{}; -v=A=1; -v=B=2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *first = xasprintf("#PBS %s\n", cases[i][0]);
        AUTO_FREE char *both = xasprintf("%s#PBS %s\n", first, cases[i][1]);
        assert_submission(WORDS(cases[i][0], cases[i][1]), "", cases[i][2]);
        assert_submission(WORDS(cases[i][1]), first, cases[i][2]);
        assert_submission(NO_WORDS, both, cases[i][2]);
    }
    assert_submission(WORDS("-v", "", "-M", "", "-L", ""), "#PBS -vA=1 -Ma -Lcput=1\n", "{}");
}

TEST(a_scripts_option_gives_way_to_one_that_it_would_undo)
{
    static const char *const cases[][3] = {
        {"-Wwalltime_formula=9", "-lwalltime=5", "{walltime=5; own_walltime}"},
        {"-lwalltime=5", "-Wwalltime_formula=9", "walltime_formula=9; {}"},
        {"-Wwalltime_formula=9 -Lwalltime=5 -Lcput=1", "-z",
         "walltime_formula=9; {walltime=5; own_walltime}; {cput=1}"},
        {"-lmin_walltime=1,max_walltime=9", "-lwalltime=5", "{walltime=5}"},
        {"-lwalltime=5", "-lmax_walltime=9", "{max_walltime=9}"},
        {"-lwalltime=5", "-lmin_walltime=1", "{walltime=5; min_walltime=1}"},
        {"-lnodes=2", "-lselect=3", "{select=3}"},
        {"-lselect=1||2", "-lnodes=2", "{nodes=2}"},
        {"-lselect=1||2", "-Lselect=3", "{select=3}"},
        {"-lncpus=4,mem=1gb", "-lnodes=1:ppn=2", "{mem=1gb; nodes=1:ppn=2}"},
        {"-lmem=1gb", "-lselect=1:MEM=2gb||1:ncpus=2",
         "{select=1:MEM=2gb}; {mem=1gb; select=1:ncpus=2}"},
        {"-Lselect=1:mem=2gb", "-lmem=1gb", "{select=1:mem=2gb; mem=1gb}"},
        {"-joe", "-eerr", "Error_Path=err; {}"},
        {"-joe", "-oout", "Join_Path=oe; Output_Path=out; {}"},
        {"-Wsandbox=PRIVATE", "-d/w", "Working_Directory=/w; {}"},
        {"-J1-9%2", "-Wmax_run_subjobs=5", "array_indices_submitted=1-9; max_run_subjobs=5; {}"},
        {"-Wmax_run_subjobs=5", "-J1-9%2", "max_run_subjobs=2; array_indices_submitted=1-9; {}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *script = xasprintf("#PBS %s\n", cases[i][0]);
        assert_submission(WORDS(cases[i][1]), script, cases[i][2]);
    }
}

TEST(a_time_with_parts_left_out_is_the_next_such)
{
    static const char *const cases[][2] = {
        {"1300", "2027-01-31 13:00:00"},       {"0100.30", "2027-02-01 01:00:30"},
        {"300000", "2027-03-30 00:00:00"},     {"01021504", "2028-01-02 15:04:00"},
        {"02290000", "2028-02-29 00:00:00"},   {"9901021504", "1999-01-02 15:04:00"},
        {"3001021504", "2030-01-02 15:04:00"}, {"200007011200.05", "2000-07-01 12:00:05"},
    };
    static const char *const malformed[] = {"",       "99",       "1260",     "2400",
                                            "12000",  "1200.",    "1200.60",  "320000",
                                            "000000", "02300000", "13010000", "202702290000"};
    struct tm noon = {.tm_year = 127, .tm_mday = 31, .tm_hour = 12, .tm_isdst = -1};
    time_t now = mktime(&noon), when = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[32];
        assert_true(date_time_parse(cases[i][0], now, &when));
        strftime(text, sizeof text, "%F %T", localtime(&when));
        assert_string_equal(text, cases[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_false(date_time_parse(malformed[i], now, &when));
}

TEST(any_value_reads_the_same_attached_or_apart)
{
    static const char letters[] = "aAcdejJklLmNopqrvW";
    const char *const *pieces =
        WORDS("select=", "nfilter=", "queue=", "after=", "umask=", "1", "-", ",", ":", "||", "(",
              ")", "'", "\"", "\\", " ", "=", "%", "n");
    for (int round = 0; round < 20000; round++) {
        char option[] = {'-', letters[round % (sizeof letters - 1)], '\0'};
        AUTO_FREE char *value = random_pieces(pieces, 7);
        AUTO_FREE char *attached = xasprintf("%s%s", option, value);
        AUTO_FREE char *apart = submission_of(WORDS(option, value), "");
        if (*value)
            assert_submission(WORDS(attached), "", apart);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_may_be_attached_and_flags_bundled),
        cmocka_unit_test(operands_follow_the_options),
        cmocka_unit_test(qalter_takes_options_among_its_operands),
        cmocka_unit_test(lists_are_split_where_they_should_be),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(a_set_has_a_largest_size),
        cmocka_unit_test(a_member_beats_the_common_options),
        cmocka_unit_test(the_command_line_beats_the_script),
        cmocka_unit_test(lists_add_up_and_an_empty_value_clears_them),
        cmocka_unit_test(a_scripts_option_gives_way_to_one_that_it_would_undo),
        cmocka_unit_test(a_time_with_parts_left_out_is_the_next_such),
        cmocka_unit_test(any_value_reads_the_same_attached_or_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

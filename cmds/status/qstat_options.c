#include <getopt.h>
#include <time.h>

#include "cmds/status/flags.h"
#include "cmds/status/qstat_options.h"

#define USAGE                                                                                      \
    "usage: \n"                                                                                    \
    "qstat [-f] [-J] [-p] [-t] [-x] [-E] [-F format | -w] [-D delim] [ job_identifier... | "       \
    "destination... ]\n"                                                                           \
    "qstat [-a|-i|-r|-H|-T] [-J] [-t] [-u user] [-n] [-s] [-G|-M] [-1] [-w]\n"                     \
    "\t[ job_identifier... | destination... ]\n"                                                   \
    "qstat -Q [-f] [-F format] [-D delim] [ destination... ]\n"                                    \
    "qstat -q [-G|-M] [ destination... ]\n"                                                        \
    "qstat -B [-f] [-F format] [-D delim] [ server_name... ]\n"                                    \
    "qstat --version\n"

static const char help[] =
    USAGE "qstat --members [-x] [-F json] [ job_identifier... | destination... ]\n"
          "qstat --why [-F json] job_identifier...\n"
          "qstat --summary [-F json] [ [-t] [-u user] | job_identifier... ]\n"
          "qstat --script job_identifier\n"
          "qstat --columns list [-x] [-t] [-F json] [ job_identifier... | destination... ]\n"
          "\n"
          "Shows jobs, queues (-Q, -q) or the server (-B).\n"
          "  -f          every attribute. With -w or -1, each stays on one line\n"
          "  -F FORMAT   print -f as json or dsv. -D sets the delimiter of dsv\n"
          "  --members   a row for each member of a job set\n"
          "  --why       what a waiting job waits for, and when it is expected to start\n"
          "  --summary   count an array's subjobs, or your jobs, by how they ended\n"
          "  --script    the stored script of one of your jobs\n"
          "  --columns   a table of your choice: id,name,state,outcome,mem,Resource_List.mem\n"
          "  -x          finished jobs too\n"
          "  -H          only finished jobs\n"
          "  -i          only jobs that wait\n"
          "  -r          only jobs that run\n"
          "  -u USERS    only these users' jobs\n"
          "  -t          the subjobs of arrays too\n"
          "  -J          only arrays\n"
          "  -a          a table with requests and elapsed time\n"
          "  -n          add each job's nodes\n"
          "  -s          add each job's comment\n"
          "  -1          put what -n and -s add on the job's own line\n"
          "  -T          with estimated start times, and in their order\n"
          "  -G, -M      sizes in gigabytes or megawords\n"
          "  -p          how much of each job is done\n"
          "  -w          wider columns\n"
          "  -E          the given ids in ascending order\n";

/* --members goes by the letter m, --why by y, --summary by S, --script by k and --columns by c. */
static const struct flag_rule rules[] = {
    {"QqB", "airHTJtunspxE1m"},
    {"QB", "GM"},
    {"q", "fF"},
    {"fF", "aTnsGM"},
    {"p", "airHTunsGM"},
    {"m", "aTnsGMp1"},
    {"y", "QqBairHTJtunspE1mGMw"},
    {"S", "QqBairHTJnspE1mGMwyc"},
    {"k", "QqBairHTJtunspE1mGMwyfFSc"},
    {"c", "QqBaTnsp1mGMwy"},
    {"QqB", "QqB"},
    {"airH", "airH"},
    {"G", "M"},
    {0},
};

/* NULL if the options have all that they need. */
static const char *unmet_need(const struct flags *given, enum format format)
{
    if (flags_any(given, "1") && !flags_any(given, "nsf"))
        return "-1 needs -n, -s or -f";
    if (flags_any(given, "D") && format != FORMAT_DSV)
        return "-D needs -F dsv";
    if (flags_any(given, "mySc") && flags_any(given, "fF") && format != FORMAT_JSON)
        return "The long options take -F json, but neither dsv nor -f alone";
    return NULL;
}

static void apply(struct qstat *qstat, const struct flags *given)
{
    qstat->subject = flags_any(given, "Q")   ? SUBJECT_QUEUE_COUNTS
                     : flags_any(given, "q") ? SUBJECT_QUEUE_LIMITS
                     : flags_any(given, "B") ? SUBJECT_SERVER
                     : flags_any(given, "y") ? SUBJECT_WHY
                     : flags_any(given, "S") ? SUBJECT_SUMMARY
                     : flags_any(given, "k") ? SUBJECT_SCRIPT
                                             : SUBJECT_JOBS;
    qstat->full = flags_any(given, "fF");
    qstat->wrap = !flags_any(given, "w1");
    qstat->arrays_only = flags_any(given, "J");
    qstat->sort_ids = flags_any(given, "E");
    qstat->query.states = flags_any(given, "i")   ? "QHW"
                          : flags_any(given, "r") ? "R"
                          : flags_any(given, "H") ? "FMX"
                                                  : NULL;
    qstat->query.history = flags_any(given, "xH");
    qstat->query.subjobs = flags_any(given, "t");
    qstat->query.outcomes = flags_any(given, "Sc");
    qstat->query.members = flags_any(given, "m");
    qstat->table = (struct job_table){
        .alternate = flags_any(given, "airHTunsGM"),
        .wide = flags_any(given, "w"),
        .percent = flags_any(given, "p"),
        .nodes = flags_any(given, "n"),
        .comments = flags_any(given, "s"),
        .one_line = flags_any(given, "1"),
        .estimates = flags_any(given, "T"),
        .sizes = flags_any(given, "G")   ? SIZE_GIGABYTES
                 : flags_any(given, "M") ? SIZE_MEGAWORDS
                                         : SIZE_AS_WRITTEN,
        .now = time(NULL),
    };
}

static bool take_value(struct qstat *qstat, int letter)
{
    struct error err;
    bool valid = true;
    if (letter == 'c' && !columns_add(&qstat->columns, optarg, &err)) {
        report("illegal --columns value: %s", err.text);
        return false;
    }
    if (letter == 'F') {
        valid = format_parse(optarg, &qstat->output.format);
    } else if (letter == 'D') {
        qstat->output.delimiter = optarg;
        valid = *optarg;
    } else if (letter == 'u') {
        add_user_names(&qstat->query.users, optarg);
        valid = qstat->query.users.count;
    }
    if (!valid)
        report("illegal -%c value%s", letter, letter == 'F' ? ": use json or dsv" : "");
    return valid;
}

static bool read_options(struct qstat *qstat, int argc, char **argv)
{
    static const struct option long_options[] = {
        {"members", no_argument, NULL, 'm'},       {"why", no_argument, NULL, 'y'},
        {"summary", no_argument, NULL, 'S'},       {"script", no_argument, NULL, 'k'},
        {"columns", required_argument, NULL, 'c'}, {0}};
    struct flags given = {0};
    for (int letter; (letter = getopt_long(argc, argv, "aBD:EfF:GHiJMnpqQrstTu:wx1", long_options,
                                           NULL)) != -1;) {
        if (letter == '?' || !take_value(qstat, letter))
            return false;
        flags_add(&given, letter);
    }
    if (!flags_agree(&given, rules, long_options))
        return false;
    const char *need = unmet_need(&given, qstat->output.format);
    if (need) {
        report("conflicting options. %s", need);
        return false;
    }
    if (flags_any(&given, "y") && optind == argc) {
        report("--why needs the id of a job.");
        return false;
    }
    if (flags_any(&given, "S") && flags_any(&given, "u") && optind < argc) {
        report("--summary takes either -u or the ids of jobs.");
        return false;
    }
    if (flags_any(&given, "k") && argc - optind != 1) {
        report("--script needs the id of one job.");
        return false;
    }
    apply(qstat, &given);
    return true;
}

bool qstat_parse(struct qstat *qstat, int argc, char **argv)
{
    answer_standard_options(argc, argv, help);
    argv[0] = "qstat"; /* for getopt's messages */
    if (!read_options(qstat, argc, argv)) {
        point_to_help();
        return false;
    }
    qstat->operands = argv + optind;
    qstat->operand_count = (size_t)(argc - optind);
    return true;
}

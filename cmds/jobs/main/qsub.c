#include "cmds/jobs/input.h"
#include "cmds/jobs/main/submit.h"

static const char help[] =
    "usage: qsub [-a date_time] [-A account_string] [-c n|u] [-C directive_prefix]\n"
    "\t[-d directory] [-e path] [-f ] [-h ] [-I ] [-j oe|eo] [-J X-Y[:Z][%max]]\n"
    "\t[-k keep] [-l resource_list] [-L member]... [-m mail_options] [-M user_list]\n"
    "\t[-n] [-N jobname] [-o path] [-p priority] [-P project] [-q queue] [-r y|n]\n"
    "\t[-R o|e|oe] [-S path] [-u user_list] [-W otherattributes=value...]\n"
    "\t[-v variable_list] [-V ] [-z] [script [arg1 ...] | -- command [arg1 ...]]\n"
    "       qsub --version\n"
    "\n"
    "Submits a job and prints its id. Without a script, or with -, reads one from standard input.\n"
    "Options may also stand on #PBS lines before the script's first command.\n"
    "  -l LIST           resources: select=2:ncpus=8:mem=4gb,walltime=1:00:00\n"
    "  -l nfilter=EXPR   use only nodes for which a Python expression is true\n"
    "  -l 'select=A||B'  a job set: run as A or as B, whichever can start first\n"
    "  -l select=2-16x2  a job set of 16, 8, 4 or 2 chunks\n"
    "  -l select=4-16/4  a job set of 16, 12, 8 or 4 chunks\n"
    "  -L LIST           one member of a job set: resources, queue=NAME, after=DURATION\n"
    "  -L LIST,on=mem    a fallback, for a run that ends for mem, walltime, node, preempt or exit\n"
    "  -W retry=mem:exit  run again after such an end, with twice the memory or walltime\n"
    "  -L name=WORD,v=NAME=VALUE  a member's name, and a variable of its own\n"
    "  -W job_set=ID     add a member to a job that has not started\n"
    "  -W walltime_formula=EXPR  each member's walltime in seconds: '600 + 7200 / nodect'\n"
    "  -W job_set_pick=earliest_finish  run the member that would finish first\n"
    "  -W job_set_pick=least_delay      the same, but weigh what it costs the jobs that wait\n"
    "  -W run_criteria=finish_one     keep the other members, in case the job is requeued\n"
    "  -W run_criteria=first_success  end an array as soon as one subjob succeeds\n"
    "  -W depend=LIST    wait for other jobs: afterok:ID:ID,afterany:ID,aftercorr:ARRAY\n"
    "  -W signal=USR1@5:00  send the job this signal that long before its walltime ends\n"
    "  -W block=true     wait for the job, and exit with its status\n"
    "  -J INDICES        an array, such as 1-100, 1-100:2 or 1,5,9-12\n"
    "  -J INDICES%4      an array that runs at most four subjobs at a time\n"
    "  -N, -q, -A, -P    the job's name, queue, account and project\n"
    "  -o, -e PATH       where standard output and standard error go\n"
    "  -j oe             write standard error to the output file\n"
    "  -d DIRECTORY      start there, and not in the home directory\n"
    "  -v A=1,B          pass these variables to the job\n"
    "  -V                pass the whole environment\n"
    "  -a TIME           start no sooner than [[[[CC]YY]MM]DD]hhmm[.SS]\n"
    "  -h                hold the job until qrls\n"
    "  -I                an interactive job: a shell on the job's first node, on this terminal\n"
    "  -m abe, -M LIST   send mail on abort, begin or end, to these addresses\n"
    "  -n                have the nodes to itself: place=exclhost\n"
    "  --dry-run         submit nothing, and say when and where the job would start\n"
    "  -z                do not print the id\n";

int main(int argc, char **argv)
{
    AUTO_SUBMISSION struct submission job = {0};
    answer_standard_options(argc, argv, help);
    int status = read_submission(&job, argc, argv);
    if (status)
        return status == EXIT_USAGE ? point_to_help() : status;
    AUTO_CLIENT struct client client = cli_open();
    return submit_job(&client, &job, NULL, NULL);
}

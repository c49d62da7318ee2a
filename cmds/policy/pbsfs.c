/* pbsfs shows the fairshare tree, and sets usage. */
#include <inttypes.h>

#include "cmds/cli/cli.h"
#include "cmds/cli/output.h"
#include "common/render/cells.h"

static const char help[] =
    "usage: pbsfs [-g name | -s name usage]\n"
    "       pbsfs --version\n"
    "\n"
    "Shows the fairshare tree: what each user, group or project is due, what it has used lately,\n"
    "and its factor. That is 1 with no usage, 0.5 for using just what is due, and less for more.\n"
    "  -g NAME         only this one\n"
    "  -s NAME USAGE   set its usage, in resource-seconds. For managers\n";

/* A parent, then its children: the separator sorts before every other character. */
static int compare_paths(const void *left, const void *right)
{
    const char *a = ((const struct listed_share *)left)->path;
    const char *b = ((const struct listed_share *)right)->path;
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return (*a == '/' ? 1 : (unsigned char)*a) - (*b == '/' ? 1 : (unsigned char)*b);
}

static void print_heading(struct buf *out, const struct fairshare_reply *reply, size_t width)
{
    buf_printf(out, "Usage is in %s-seconds for each %s, and halves every %s.\n", reply->resource,
               reply->entity, reply->half_life);
    if (!reply->used)
        buf_add_text(out, "It does not affect the order of jobs: job_sort_formula does not read "
                          "fairshare_factor.\n");
    buf_printf(out, "\n%-*s %10s %7s %14s %7s %7s\n", (int)width, "Name", "Shares", "Due", "Usage",
               "Used", "Factor");
}

static void print_share(struct buf *out, const struct listed_share *share, size_t width)
{
    cell_whole(out, share->path, width);
    buf_printf(out, "%10" PRId64 " %6.1f%% %14.0f %6.1f%% %7.4f\n", share->shares,
               share->target * 100, share->usage, share->used * 100, share->factor);
}

static void print_tree(struct output *output, const struct fairshare_reply *reply, const char *only)
{
    VEC(struct listed_share) shown = {0};
    size_t width = strlen("Name");
    wire_each(item, as_list(reply->shares)) {
        struct listed_share share = READ(listed_share, item);
        if (only && !text_equal(only, share.name) && !text_equal(only, share.path))
            continue;
        widen(&width, share.path);
        vec_push(&shown, share);
    }
    if (only && shown.count == 0) {
        output_failure(output, EXIT_BAD_INPUT, "pbsfs: %s has neither shares nor usage", only);
        return;
    }
    if (shown.count)
        qsort(shown.items, shown.count, vec_item_size(&shown), compare_paths);
    print_heading(&output->out, reply, width);
    vec_each(share, &shown)
        print_share(&output->out, share, width);
    vec_free(&shown);
}

int main(int argc, char **argv)
{
    struct output output = {0};
    struct error err;
    int64_t usage = 0;
    answer_standard_options(argc, argv, help);
    bool getting = argc == 3 && text_equal(argv[1], "-g");
    bool setting = argc == 4 && text_equal(argv[1], "-s") && text_to_int(argv[3], &usage);
    if (argc == 4 && text_equal(argv[1], "-s") && !setting)
        return report_misuse("illegal -s value: '%.80s' should be a whole number", argv[3]);
    if (argc > 1 && !getting && !setting)
        return text_equal(argv[1], "-g") || text_equal(argv[1], "-s")
                   ? report_usage(help)
                   : report_misuse("unexpected argument %.80s", argv[1]);
    AUTO_CLIENT struct client client = cli_open();
    if (setting)
        BEGIN_CHANGE(&client, set_usage_request, {argv[2], (double)usage});
    else
        BEGIN_QUERY(&client, fairshare_request, {});
    AUTO_MESSAGE struct message *reply =
        cli_call(&client, setting ? SCHEMA(reply_message) : SCHEMA(fairshare_reply), &err);
    if (!reply)
        output_failure(&output, error_exit_status(err.code), "pbsfs: %s", err.text);
    else if (!setting)
        print_tree(&output, &READ(fairshare_reply, reply->body), getting ? argv[2] : NULL);
    return output_end(&output);
}

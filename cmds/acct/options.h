/* qacct's command line. */
#pragma once

#include "cmds/acct/filter.h"
#include "cmds/acct/sheet.h"

enum view {
    VIEW_RUNS,
    VIEW_STORY,
    VIEW_TOTALS,
    VIEW_SETS,
    VIEW_SWF,
    VIEW_PAGE,
};

struct options {
    enum view view;
    enum layout layout;
    const char *by;     /* for VIEW_TOTALS, which groups by... */
    const char *period; /* ...this strftime format of a run's end, or if it is NULL... */
    enum label label;   /* ...by this */
    const char *page_path;
    struct filter filter;
    strings paths;
};

extern const char qacct_help[];

/* Free `options` either way. */
bool options_read(struct options *options, int argc, char **argv, struct error *err);
void options_free(struct options *options);

/* qacct's command line. */
#pragma once

#include "cmds/acct/filter.h"
#include "cmds/acct/totals.h"
#include "common/render/sheet.h"

enum view {
    VIEW_RUNS,
    VIEW_USAGE,
    VIEW_EVENTS,
    VIEW_TOTALS,
    VIEW_SETS,
    VIEW_SWF,
    VIEW_PAGE,
};

struct qacct_options {
    enum view view;
    enum layout layout;
    bool has_layout;    /* --format named it */
    struct grouping by; /* for VIEW_TOTALS */
    const char *page_path;
    struct filter filter;
    struct buf filter_words; /* as they would be typed */
    strings paths;
};

extern const char qacct_help[];

/* Free `options` either way. */
bool qacct_options_read(struct qacct_options *options, int argc, char **argv, struct error *err);
void qacct_options_free(struct qacct_options *options);

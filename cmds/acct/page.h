/* One HTML page of charts and tables, with no script and nothing to fetch. */
#pragma once

#include "cmds/acct/timeline.h"
#include "cmds/acct/waste.h"

enum {
    WAIT_CLASSES = 7
};

/* Zeroed is empty. */
struct page {
    struct timeline timeline;
    int64_t waits[WAIT_CLASSES];
    struct total *users, *projects, *outcomes, *failures;
    struct total failed;
    struct waste waste;
};

/* page.css */
extern const char page_style[];

void page_add(struct page *page, const struct charge *charge);

/* `filters` chose the runs, and may be empty. */
void page_write(struct page *page, const struct total *whole, const char *filters, struct buf *out);
void page_free(struct page *page);

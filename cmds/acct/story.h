/* A job's records in words, a row for each. */
#pragma once

#include "common/pbs/charge.h"
#include "common/render/sheet.h"

void list_events_begin(struct sheet *sheet);

/* `charge` is NULL unless the record ends a run. People then also get a row for what it used. */
void list_event(struct sheet *sheet, const struct log_record *record, const struct charge *charge);

/* How qmgr reports the failure of the statement in hand, in PBS's words. */
#pragma once

#include "cmds/admin/session.h"

/* The first line of a report, which tells where in a script it happened. */
void open_report(const struct session *session, const char *opening, const char *text);

/* These write a whole report, and give the exit status. `name` is the object's. */
int report_mistake(const struct session *session, const struct mistake *mistake);
int report_refusal(const struct session *session, const char *name, const struct error *err);

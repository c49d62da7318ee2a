/* The .sql and .txt files of this folder, built in. */
#pragma once

/* In order, and ended by NULL. A schema's version is the number that were applied to it. */
extern const char *const sql_migrations[];

extern const char sql_commit_batch[];
extern const char sql_prune[];
extern const char sql_summaries[];
extern const char accounting_words[];

/* What the tests of qsub's parsers share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cmds/jobs/options.h"

/* A command line without the program's name. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_WORDS ((const char *const[]){NULL})

/* What qsub makes of a command line and a script, on one line: the attributes, then each member in
 * braces, then -v, then each warning after "! ". A refusal is its text. The caller frees it. */
char *submission_of(const char *const *words, const char *script);

void assert_submission(const char *const *words, const char *script, const char *expected);
void assert_submission_holds(const char *const *words, const char *script, const char *part);

/* Up to `most` of the pieces, chosen by the seed and joined. The caller frees it. */
char *random_pieces(unsigned *seed, const char *const *pieces, int most);

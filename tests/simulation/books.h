/* Checks that each accounting record is written exactly once, and says what is true. */
#pragma once

#include "tests/simulation/truth.h"

/* Lines that have been committed. */
void books_enter(const char *lines);

/* Everything has finished, so no record may be missing. */
void books_close(struct job *job);

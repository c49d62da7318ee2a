/* Text from users, made fit for terminals and for tools that search a listing line by line. */
#pragma once

#include <stdbool.h>

#include "common/buf.h"

/* The size of the UTF-8 character that `text` starts with, or 0 if it is malformed. */
size_t character_size(const char *text);

/* The code of a well-formed character that controls a terminal or ends a line, or else -1. */
int control_code(const char *character);

/* Adds `text` with escapes for control characters other than tab, for malformed bytes, and for the
 * last character of whatever would read as `Job Id:` or `ATTRIBUTE =`. No part of the result reads
 * so either, so it may be wrapped anywhere. */
void printable_add(struct buf *out, const char *text);

/* The caller frees it. */
char *printable(const char *text);

/* The number of characters in well-formed text, and the size of the first `count` of them. */
size_t text_width(const char *text);
size_t text_prefix_size(const char *text, size_t count);

/* Whether a byte of well-formed text belongs to the character before it. */
bool continues_character(char byte);

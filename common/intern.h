/* Shared, counted copies of strings. A million jobs name few owners, folders and queues; equal
 * texts get the same pointer. For one thread alone. All three accept NULL. */
#pragma once

const char *intern(const char *text);
void intern_release(const char *interned);

/* Replaces what `*slot` holds. */
void intern_assign(const char **slot, const char *text);

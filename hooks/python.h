/* The embedded interpreter. Include this first: Python.h must precede the system's headers. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Drops a local reference, which may be NULL, when it goes out of scope. */
#define AUTO_REF __attribute__((cleanup(python_release)))

void python_release(PyObject **object);

/* Starts the system's CPython, deaf to the environment and without `site`. Fatal if it cannot. */
void python_start(void);

/* Passes on the result of a call that only a lack of memory can fail, which is fatal. */
PyObject *python_must(PyObject *result) __attribute__((returns_nonnull));

/* Clears the pending exception and returns it. */
PyObject *python_catch(void);

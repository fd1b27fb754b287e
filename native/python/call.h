/* One call from Python: the arrays that it borrows, and the job that runs without the GIL. */
#pragma once

#include <Python.h>

#include "base/job.h"

enum { PL_MAX_BORROWED = 32, PL_ANY_ROWS = -1 };

typedef struct pl_call {
    pl_job job;
    PyObject *arrays; /* a dict by name */
    Py_buffer borrowed[PL_MAX_BORROWED];
    uint32_t borrowed_count;
} pl_call;

/* What an array must look like. Only C-contiguous, aligned arrays pass. */
typedef struct pl_array_def {
    const char *name;
    char kind; /* 'f' float, 'i' signed, 'u' unsigned, 'V' records */
    size_t item_size;
    size_t row_size; /* in bytes */
    int64_t rows;    /* or PL_ANY_ROWS */
    bool writable;
} pl_array_def;

/* `arrays` must hold "signals", two int32 (see pl_signals). Always pair with pl_call_end. */
void pl_call_begin(pl_call *call, PyObject *arrays, int threads);

/* pl_call_begin from the arguments (arrays, threads), and one more number unless `number` is NULL.
 * False with an exception set; then there is no call to end. */
bool pl_call_parse(PyObject *arguments, pl_call *call, int *number);

/* The array's memory until pl_call_end, and its rows if `rows` is not NULL. If it is missing or
 * does not fit: NULL, and the job has failed. So borrow several, then ask pl_running once. */
void *pl_borrow(pl_call *call, pl_array_def def, uint32_t *rows);

/* Rows of `type`, made of `scalar` numbers of the given kind. */
#define PL_READ(call, name, kind, scalar, type, expected_rows, rows)                                         \
    ((const type *)pl_borrow(                                                                                \
        call, (pl_array_def){name, kind, sizeof(scalar), sizeof(type), expected_rows, false}, rows))
#define PL_WRITE(call, name, kind, scalar, type, expected_rows, rows)                                        \
    ((type *)pl_borrow(call, (pl_array_def){name, kind, sizeof(scalar), sizeof(type), expected_rows, true},  \
                       rows))

/* Gives the arrays back. If the job failed, raises ValueError (bad input), MemoryError, OSError
 * (no Embree) or InterruptedError (cancelled), and returns false. */
bool pl_call_end(pl_call *call);

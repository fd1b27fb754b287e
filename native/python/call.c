#include "python/call.h"

#include "base/parallel.h"

#include <string.h>

void pl_call_begin(pl_call *call, PyObject *arrays, int threads)
{
    *call = (pl_call){.job.threads = 1, .arrays = arrays};
    if (threads >= 1 && threads <= PL_MAX_THREADS)
        call->job.threads = (uint32_t)threads;
    else
        pl_fail(&call->job, PL_BAD_INPUT, "threads must be 1 to %d, not %d", PL_MAX_THREADS, threads);
    call->job.signals = PL_WRITE(call, "signals", 'i', int32_t, pl_signals, 1, NULL);
}

static char kind_of(const char *format)
{
    format += *format == '@' || *format == '=';
    if (*format == 'T')
        return 'V';
    if (strlen(format) != 1)
        return '?';
    return strchr("efd", *format)      ? 'f'
           : strchr("bhilq", *format)  ? 'i'
           : strchr("?BHILQ", *format) ? 'u'
                                       : '?';
}

static bool fits(pl_job *job, const Py_buffer *view, pl_array_def def)
{
    size_t bytes = (size_t)view->len;
    size_t alignment = def.kind == 'V' ? (def.item_size % 8 ? 4 : 8) : def.item_size;
    if (kind_of(view->format) != def.kind || (size_t)view->itemsize != def.item_size)
        return pl_fail(job, PL_BAD_INPUT, "array %s must be of type %c%zu", def.name, def.kind,
                       def.item_size);
    if (bytes && (uintptr_t)view->buf % alignment)
        return pl_fail(job, PL_BAD_INPUT, "array %s is not aligned", def.name);
    if (bytes % def.row_size || bytes / def.row_size > INT32_MAX)
        return pl_fail(job, PL_BAD_INPUT, "array %s is not up to 2^31 rows of %zu bytes", def.name,
                       def.row_size);
    if (def.rows != PL_ANY_ROWS && (int64_t)(bytes / def.row_size) != def.rows)
        return pl_fail(job, PL_BAD_INPUT, "array %s has %zu rows, not %lld", def.name, bytes / def.row_size,
                       (long long)def.rows);
    return true;
}

void *pl_borrow(pl_call *call, pl_array_def def, uint32_t *rows)
{
    if (rows)
        *rows = 0;
    PyObject *array = PyDict_Check(call->arrays) ? PyDict_GetItemString(call->arrays, def.name) : NULL;
    Py_buffer *view = &call->borrowed[call->borrowed_count];
    int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (def.writable ? PyBUF_WRITABLE : 0);
    if (!array || call->borrowed_count == PL_MAX_BORROWED || PyObject_GetBuffer(array, view, flags) != 0) {
        PyErr_Clear();
        pl_fail(&call->job, PL_BAD_INPUT, "array %s is missing, not contiguous or read-only", def.name);
        return NULL;
    }
    call->borrowed_count++;
    if (!fits(&call->job, view, def))
        return NULL;
    if (rows)
        *rows = (uint32_t)((size_t)view->len / def.row_size);
    return view->buf;
}

bool pl_call_end(pl_call *call)
{
    while (call->borrowed_count)
        PyBuffer_Release(&call->borrowed[--call->borrowed_count]);
    int status = atomic_load(&call->job.status);
    if (status == PL_OK)
        return true;
    PyObject *errors[] = {[PL_BAD_INPUT] = PyExc_ValueError,
                          [PL_NO_MEMORY] = PyExc_MemoryError,
                          [PL_NO_EMBREE] = PyExc_OSError,
                          [PL_CANCELLED] = PyExc_InterruptedError};
    PyErr_Format(errors[status], "%s", call->job.message);
    return false;
}

bool pl_call_parse(PyObject *arguments, pl_call *call, int *number)
{
    PyObject *arrays;
    int threads;
    if (!PyArg_ParseTuple(arguments, number ? "Oii" : "Oi", &arrays, &threads, number))
        return false;
    pl_call_begin(call, arrays, threads);
    return true;
}

/* The parts of light groups, for core/parts.py. */
#include "python/call.h"

#include "image/group_parts.h"

static pl_colours borrow_colours(pl_call *call, unsigned width, unsigned channels)
{
    pl_colours colours = {.width = width, .channels = channels};
    if (width < 1 || width > INT32_MAX || channels < 3 || channels > 4) {
        pl_fail(&call->job, PL_BAD_INPUT, "colours need a width, and 3 or 4 channels");
        return (pl_colours){.width = 1};
    }
    pl_array_def def = {"colours", 'f', sizeof(float), channels * sizeof(float), PL_ANY_ROWS, true};
    colours.values = pl_borrow(call, def, &colours.count);
    return colours;
}

static pl_pooled borrow_pooled(pl_call *call, uint32_t blocks, int64_t room)
{
    pl_pooled pooled = {.block_count = blocks};
    pooled.starts = PL_WRITE(call, "starts", 'u', uint32_t, pl_block_start, (int64_t)blocks + 1, NULL);
    pooled.shares = PL_WRITE(call, "shares", 'u', uint16_t, pl_share, room, &pooled.share_count);
    pooled.layers = PL_WRITE(call, "layers", 'u', uint16_t, pl_layer, room, &pooled.layer_count);
    return pooled;
}

static PyObject *cut_into_blocks(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads;
    unsigned width, channels;
    if (!PyArg_ParseTuple(arguments, "OiII", &arrays, &threads, &width, &channels))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    pl_colours colours = borrow_colours(&call, width, channels);
    pl_layer *layers = PL_WRITE(&call, "layers", 'u', uint16_t, pl_layer, pl_block_count(colours), NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_cut_into_blocks(&call.job, colours, layers);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *pool_parts(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads;
    unsigned blocks;
    pl_pooling def = {0};
    if (!PyArg_ParseTuple(arguments, "OiIf", &arrays, &threads, &blocks, &def.tolerance))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    def.whites = PL_READ(&call, "whites", 'f', float, float, PL_ANY_ROWS, &def.part_count);
    if (def.part_count > PL_MOST_PARTS)
        pl_fail(&call.job, PL_BAD_INPUT, "there are too many light groups");
    int64_t room = (int64_t)blocks * (pl_running(&call.job) ? def.part_count : 0);
    def.layers = PL_READ(&call, "parts", 'u', uint16_t, pl_layer, room, NULL);
    pl_pooled pooled = borrow_pooled(&call, blocks, room);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_pool_parts(&call.job, &def, &pooled);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *mix_parts(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads;
    unsigned width, channels;
    if (!PyArg_ParseTuple(arguments, "OiII", &arrays, &threads, &width, &channels))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    pl_colours colours = borrow_colours(&call, width, channels);
    pl_pooled pooled = borrow_pooled(&call, pl_block_count(colours), PL_ANY_ROWS);
    const vec3 *gains = PL_READ(&call, "gains", 'f', float, vec3, PL_MOST_PARTS, NULL);
    const uint8_t *is_changed = PL_READ(&call, "is_changed", 'u', uint8_t, uint8_t, PL_MOST_PARTS, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_mix_parts(&call.job, &pooled, gains, is_changed, colours);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef pl_group_methods[] = {
    {"cut_into_blocks", cut_into_blocks, METH_VARARGS, "cut_into_blocks(arrays, threads, width, channels)"},
    {"pool_parts", pool_parts, METH_VARARGS, "pool_parts(arrays, threads, blocks, tolerance)"},
    {"mix_parts", mix_parts, METH_VARARGS, "mix_parts(arrays, threads, width, channels)"},
    {NULL, NULL, 0, NULL}};

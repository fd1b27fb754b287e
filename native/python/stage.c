#include "python/stage.h"

#include <stdlib.h>

static const char *const CAPSULE = "prelight.solver";

void pl_work_forget_layout(pl_work *work)
{
    while (work->page_count)
        pl_lightmap_destroy(&work->pages[--work->page_count]);
    work->pages = NULL;
    pl_sketch_destroy(&work->sketch);
}

static void release(PyObject *capsule)
{
    pl_work *own = PyCapsule_GetPointer(capsule, CAPSULE);
    pl_work_forget_layout(own);
    pl_solver_destroy(&own->solver);
    free(own);
}

PyObject *pl_solver_capsule(pl_solver **solver)
{
    pl_work *own = calloc(1, sizeof *own);
    if (!own)
        return PyErr_NoMemory();
    *solver = &own->solver;
    PyObject *capsule = PyCapsule_New(own, CAPSULE, release);
    if (!capsule)
        free(own);
    return capsule;
}

bool pl_stage_begin(PyObject *arguments, pl_stage *stage)
{
    PyObject *arrays;
    PyObject *capsule;
    int threads;
    *stage = (pl_stage){0};
    if (!PyArg_ParseTuple(arguments, "OiO|i", &arrays, &threads, &capsule, &stage->number))
        return false;
    pl_work *own = PyCapsule_GetPointer(capsule, CAPSULE);
    if (!own)
        return false;
    if (own->is_busy) {
        PyErr_SetString(PyExc_ValueError, "another thread is using this solver");
        return false;
    }
    own->is_busy = true;
    stage->work = own;
    stage->solver = &own->solver;
    pl_call_begin(&stage->call, arrays, threads);
    return true;
}

bool pl_stage_leave_python(pl_stage *stage)
{
    stage->python = pl_running(&stage->call.job) ? PyEval_SaveThread() : NULL;
    return stage->python != NULL;
}

bool pl_stage_end(pl_stage *stage)
{
    if (stage->python)
        PyEval_RestoreThread(stage->python);
    stage->work->is_busy = false;
    return pl_call_end(&stage->call);
}

PyObject *pl_stage_none(pl_stage *stage)
{
    return pl_stage_end(stage) ? Py_NewRef(Py_None) : NULL;
}

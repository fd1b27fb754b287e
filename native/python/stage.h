/* One call on a solver, of the form (arrays, threads, solver[, number]):
 *
 *     pl_stage stage;
 *     if (!pl_stage_begin(arguments, &stage))
 *         return NULL;
 *     ... borrow arrays from &stage.call ...
 *     if (pl_stage_leave_python(&stage))
 *         work(&stage.call.job, stage.solver, ...);
 *     return pl_stage_end(&stage) ? result : NULL; */
#pragma once

#include "python/call.h"

#include "bake/preview.h"

enum { PL_LARGEST_PAGE = 16384 };

#define PL_READ_RECORDS(call, name, type, rows) PL_READ(call, name, 'V', type, type, PL_ANY_ROWS, rows)

/* What Python holds as a solver: the solver, and what is kept of the work on its layout. */
typedef struct pl_work {
    pl_solver solver;
    pl_sketch sketch;
    pl_lightmap *pages;
    uint32_t page_count;
    bool is_busy; /* guarded by the GIL */
} pl_work;

void pl_work_forget_layout(pl_work *work);

typedef struct pl_stage {
    pl_call call;
    pl_work *work;     /* no other thread has it until the stage ends */
    pl_solver *solver; /* the work's */
    int number;        /* 0 if left out */
    PyThreadState *python;
} pl_stage;

/* A capsule that owns a zeroed solver. NULL, with an exception set, if there is no memory. */
PyObject *pl_solver_capsule(pl_solver **solver);

/* False with an exception set; then there is no stage to end. */
bool pl_stage_begin(PyObject *arguments, pl_stage *stage);

/* Once the arrays are borrowed: whether they all fit, and then the GIL is released. */
bool pl_stage_leave_python(pl_stage *stage);

/* See pl_call_end. */
bool pl_stage_end(pl_stage *stage);

/* Ends a stage that returns nothing: None, or NULL with an exception set. */
PyObject *pl_stage_none(pl_stage *stage);

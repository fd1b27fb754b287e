/* The light field and the cubemaps, as core/light_field.py, field_bake.py and rooms.py call them. */
#include "python/stage.h"

#include "probes/place.h"
#include "probes/sight.h"

enum { MOST_CELLS = 1 << 22 };

static void check_def(pl_job *job, const pl_field_def *def)
{
    bool is_valid = def->root.width > 0 && def->most_cells <= MOST_CELLS &&
                    pl_is_within_reach(def->root.low) &&
                    pl_is_within_reach(pl_from_cube(def->root, (vec3){1, 1, 1}));
    for (uint32_t i = 0; i < def->volume_count; i++)
        is_valid = is_valid && def->volumes[i].spacing > 0 && isfinite(def->volumes[i].spacing);
    if (!is_valid)
        pl_fail(job, PL_BAD_INPUT, "the light field has a size or a spacing that is out of range");
}

#define BYTES(array, count)                                                                                  \
    PyBytes_FromStringAndSize((const char *)(array), (array) ? (Py_ssize_t)((count) * sizeof *(array)) : 0)

static PyObject *place_field(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage stage;
    if (!pl_stage_begin(arguments, &stage))
        return NULL;
    pl_call *call = &stage.call;
    pl_field_def def = {.effort = pl_probe_effort_of((uint32_t)stage.number)};
    const pl_cube *root = PL_READ(call, "root", 'f', float, pl_cube, 1, NULL);
    const uint32_t *most_cells = PL_READ(call, "most_cells", 'u', uint32_t, uint32_t, 1, NULL);
    def.volumes = PL_READ(call, "volumes", 'f', float, pl_field_volume, PL_ANY_ROWS, &def.volume_count);
    if (pl_running(&call->job)) {
        def.root = *root;
        def.most_cells = *most_cells;
        check_def(&call->job, &def);
    }
    pl_placed_field field = {0};
    if (pl_stage_leave_python(&stage))
        pl_place_field(&call->job, stage.solver, &def, &field);
    const pl_field_probes *probes = &field.probes;
    PyObject *result = NULL;
    if (pl_stage_end(&stage))
        result = Py_BuildValue(
            "K{sNsNsNsNsNsNsNsN}", (unsigned long long)field.rays, "nodes",
            BYTES(field.nodes, field.node_count), "walls", BYTES(field.walls, field.wall_count), "cells",
            BYTES(field.cells, field.cell_count), "corners", BYTES(probes->corners, field.part_count),
            "positions", BYTES(probes->positions, probes->count), "states",
            BYTES(probes->states, probes->count), "parents",
            BYTES(probes->parents, probes->count - probes->traced_count), "light",
            BYTES(field.light, probes->traced_count));
    pl_scratch_end(&field.memory);
    return result;
}

static PyObject *light_probes(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage stage;
    if (!pl_stage_begin(arguments, &stage))
        return NULL;
    pl_call *call = &stage.call;
    uint32_t count;
    uint64_t rays = 0;
    const vec3 *positions = PL_READ(call, "positions", 'f', float, vec3, PL_ANY_ROWS, &count);
    pl_probe *probes = PL_WRITE(call, "probes", 'V', pl_probe, pl_probe, count, NULL);
    if (pl_stage_leave_python(&stage)) {
        pl_job_span(&call->job, 1);
        pl_light_probes(&call->job, stage.solver, pl_probe_effort_of((uint32_t)stage.number), positions,
                        count, probes, &rays);
    }
    return pl_stage_end(&stage) ? PyLong_FromUnsignedLongLong(rays) : NULL;
}

static PyObject *look_around(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage stage;
    if (!pl_stage_begin(arguments, &stage))
        return NULL;
    pl_call *call = &stage.call;
    pl_sight sight = {0};
    uint64_t rays = 0;
    sight.eyes = PL_READ(call, "eyes", 'f', float, vec3, PL_ANY_ROWS, &sight.eye_count);
    sight.directions = PL_READ(call, "directions", 'f', float, vec3, PL_ANY_ROWS, &sight.direction_count);
    int64_t count = (int64_t)sight.eye_count * sight.direction_count;
    if (stage.number)
        sight.radiance = PL_WRITE(call, "seen", 'f', float, vec3, count, NULL);
    else
        sight.distances = PL_WRITE(call, "seen", 'f', float, float, count, NULL);
    if (pl_stage_leave_python(&stage))
        pl_look_around(&call->job, stage.solver, &sight, &rays);
    return pl_stage_end(&stage) ? PyLong_FromUnsignedLongLong(rays) : NULL;
}

/* A call of the form (arrays, threads[, number]), on no solver. */
static bool begin_call(PyObject *arguments, pl_call *call, uint32_t *number)
{
    PyObject *arrays;
    int threads;
    if (!PyArg_ParseTuple(arguments, "Oi|I", &arrays, &threads, number))
        return false;
    pl_call_begin(call, arrays, threads);
    return true;
}

static PyObject *end_call(pl_call *call)
{
    return pl_call_end(call) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *blend_probes(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    uint32_t traced = 0;
    if (!begin_call(arguments, &call, &traced))
        return NULL;
    uint32_t count;
    const pl_parents *parents = PL_READ(&call, "parents", 'u', uint32_t, pl_parents, PL_ANY_ROWS, &count);
    pl_probe *probes = PL_WRITE(&call, "probes", 'V', pl_probe, pl_probe, (int64_t)traced + count, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *python = PyEval_SaveThread();
        pl_blend_probes(&call.job, parents, count, traced, probes);
        PyEval_RestoreThread(python);
    }
    return end_call(&call);
}

static PyObject *lift_harmonics(PyObject *module, PyObject *arguments)
{
    typedef struct nine {
        vec3 of[PL_HARMONICS];
    } nine;
    (void)module;
    pl_call call;
    uint32_t count = 0;
    if (!begin_call(arguments, &call, &count))
        return NULL;
    nine *harmonics = PL_WRITE(&call, "harmonics", 'f', float, nine, PL_ANY_ROWS, &count);
    PyThreadState *python = PyEval_SaveThread();
    for (uint32_t i = 0; harmonics && i < count; i++)
        pl_lift_harmonics(harmonics[i].of);
    PyEval_RestoreThread(python);
    return end_call(&call);
}

static pl_field borrow_field(pl_call *call)
{
    pl_field field = {0};
    const double *root = PL_READ(call, "root", 'f', double, double, 4, NULL);
    if (root)
        field = (pl_field){.low = {{root[0], root[1], root[2]}}, .size = root[3]};
    field.volumes = PL_READ(call, "volumes", 'f', double, pl_volume, PL_ANY_ROWS, &field.volume_count);
    field.nodes = PL_READ(call, "nodes", 'i', int32_t, pl_field_node, PL_ANY_ROWS, &field.node_count);
    field.walls = PL_READ(call, "walls", 'f', float, pl_plane, PL_ANY_ROWS, &field.wall_count);
    field.corners = PL_READ(call, "corners", 'u', uint32_t, pl_corners, PL_ANY_ROWS, &field.leaf_count);
    return field;
}

static PyObject *look_up_field(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    pl_look_up self = {0};
    if (!begin_call(arguments, &call, &self.width))
        return NULL;
    self.width = pl_max_u32(self.width, 1);
    pl_field field = borrow_field(&call);
    uint32_t normal_count;
    size_t row_size = self.width * sizeof(float);
    self.rows = pl_borrow(&call, (pl_array_def){"rows", 'f', sizeof(float), row_size, PL_ANY_ROWS, false},
                          &self.probe_count);
    self.points = PL_READ(&call, "points", 'f', double, pl_world_point, PL_ANY_ROWS, &self.count);
    const vec3 *normals = PL_READ(&call, "normals", 'f', float, vec3, PL_ANY_ROWS, &normal_count);
    if (normal_count && normal_count != self.count)
        pl_fail(&call.job, PL_BAD_INPUT, "array normals must be empty, or have a row for each point");
    self.normals = normal_count ? normals : NULL;
    row_size = normal_count ? sizeof(vec3) : row_size;
    self.found =
        pl_borrow(&call, (pl_array_def){"found", 'f', sizeof(float), row_size, self.count, true}, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *python = PyEval_SaveThread();
        pl_field_look_up(&call.job, &field, &self);
        PyEval_RestoreThread(python);
    }
    return end_call(&call);
}

PyMethodDef pl_probe_methods[] = {
    {"place_field", place_field, METH_VARARGS, "(arrays, threads, solver, quality) -> rays, bytes by name"},
    {"light_probes", light_probes, METH_VARARGS, "(arrays, threads, solver, quality) -> rays"},
    {"look_around", look_around, METH_VARARGS, "(arrays, threads, solver, wants_radiance) -> rays"},
    {"blend_probes", blend_probes, METH_VARARGS, "(arrays, threads, traced)"},
    {"lift_harmonics", lift_harmonics, METH_VARARGS, "(arrays, threads)"},
    {"look_up_field", look_up_field, METH_VARARGS, "(arrays, threads, width)"},
    {NULL, NULL, 0, NULL},
};

/* The unwrapper and the packer, for core/charts.py and core/packing.py. */
#include "python/call.h"

#include "atlas/arrange.h"
#include "atlas/inspect.h"
#include "atlas/tangents.h"
#include "atlas/unwrap.h"

#define READ_INDICES(call, name, expected_rows, rows)                                                        \
    PL_READ(call, name, 'u', uint32_t, uint32_t, expected_rows, rows)
#define READ_UVS(call, triangle_count)                                                                       \
    PL_READ(call, "uvs", 'f', float, vec2, 3 * (int64_t)(triangle_count), NULL)

static pl_meshes borrow_meshes(pl_call *call)
{
    pl_meshes meshes = {0};
    meshes.metrics = PL_READ(call, "metrics", 'f', float, pl_metric, PL_ANY_ROWS, &meshes.mesh_count);
    meshes.positions = PL_READ(call, "positions", 'f', float, vec3, PL_ANY_ROWS, &meshes.vertex_count);
    meshes.faces = READ_INDICES(call, "faces", PL_ANY_ROWS, &meshes.triangle_count);
    int64_t corner_count = 3 * (int64_t)meshes.triangle_count;
    meshes.vertex_starts = READ_INDICES(call, "vertex_starts", meshes.mesh_count + 1, NULL);
    meshes.triangle_starts = READ_INDICES(call, "triangle_starts", meshes.mesh_count + 1, NULL);
    meshes.vertices = READ_INDICES(call, "triangles", corner_count, NULL);
    meshes.loops = READ_INDICES(call, "corners", corner_count, NULL);
    meshes.normals = PL_READ(call, "normals", 'f', float, vec3, corner_count, NULL);
    if (pl_running(&call->job) && PyDict_GetItemString(call->arrays, "tangents"))
        meshes.tangents = (const void *)PL_READ(call, "tangents", 'f', float, pl_tangent, corner_count, NULL);
    return meshes;
}

static PyObject *unwrap(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    if (!pl_call_parse(arguments, &call, NULL))
        return NULL;
    pl_meshes meshes = borrow_meshes(&call);
    int64_t count = meshes.triangle_count;
    const uint8_t *is_sealed = PL_READ(&call, "is_sealed", 'u', uint8_t, uint8_t, count, NULL);
    pl_charts charts = {0};
    charts.charts = PL_WRITE(&call, "charts", 'V', pl_chart, pl_chart, count, NULL);
    charts.of_triangles = PL_WRITE(&call, "chart_of_triangles", 'u', uint32_t, uint32_t, count, NULL);
    charts.uvs = PL_WRITE(&call, "uvs", 'f', float, vec2, 3 * count, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_unwrap(&call.job, &meshes, is_sealed, &charts);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? PyLong_FromUnsignedLong(charts.count) : NULL;
}

static PyObject *inspect_uvs(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    if (!pl_call_parse(arguments, &call, NULL))
        return NULL;
    pl_meshes meshes = borrow_meshes(&call);
    const vec2 *uvs = READ_UVS(&call, meshes.triangle_count);
    pl_uv_report *reports =
        PL_WRITE(&call, "reports", 'V', pl_uv_report, pl_uv_report, meshes.mesh_count, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_inspect_uvs(&call.job, &meshes, uvs, reports);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

static void borrow_arrangement(pl_call *call, pl_arrange_def *def, pl_arrangement *out)
{
    def->is_kept = PL_READ(call, "is_kept", 'u', uint8_t, uint8_t, PL_ANY_ROWS, &def->mesh_count);
    def->copies = PL_READ(call, "copies", 'f', float, pl_copy_place, PL_ANY_ROWS, &def->copy_count);
    def->charts = PL_READ(call, "charts", 'V', pl_chart, pl_chart, PL_ANY_ROWS, &def->chart_count);
    def->faces = READ_INDICES(call, "faces", PL_ANY_ROWS, &def->triangle_count);
    int64_t count = def->triangle_count;
    def->triangle_starts = READ_INDICES(call, "triangle_starts", def->mesh_count + 1, NULL);
    def->copy_starts = READ_INDICES(call, "copy_starts", def->mesh_count + 1, NULL);
    def->densities = PL_READ(call, "densities", 'f', float, float, def->chart_count, NULL);
    def->chart_of_triangles = READ_INDICES(call, "chart_of_triangles", count, NULL);
    def->uvs = READ_UVS(call, count);
    out->uvs = PL_WRITE(call, "packed_uvs", 'f', float, vec2, 3 * count, NULL);
    out->parts = PL_WRITE(call, "parts", 'u', uint32_t, uint32_t, count, NULL);
    out->part_counts = PL_WRITE(call, "part_counts", 'u', uint32_t, uint32_t, def->mesh_count, NULL);
    out->density_shares = PL_WRITE(call, "density_shares", 'f', float, float, def->chart_count, NULL);
}

static PyObject *arrange(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    int page_size = 0;
    if (!pl_call_parse(arguments, &call, &page_size))
        return NULL;
    pl_arrange_def def = {.page_size = (uint32_t)page_size};
    pl_arrangement out = {0};
    borrow_arrangement(&call, &def, &out);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_arrange(&call.job, &def, &out);
        PyEval_RestoreThread(state);
    }
    PyObject *result = NULL;
    if (pl_call_end(&call))
        result = Py_BuildValue(
            "NN",
            PyBytes_FromStringAndSize((char *)out.placements,
                                      (Py_ssize_t)(out.placement_count * sizeof *out.placements)),
            PyBytes_FromStringAndSize((char *)out.page_sizes,
                                      (Py_ssize_t)(out.page_count * sizeof *out.page_sizes)));
    pl_arena_free(&out.memory);
    return result;
}

PyMethodDef pl_atlas_methods[] = {
    {"unwrap", unwrap, METH_VARARGS, "unwrap(arrays, threads) -> the number of charts"},
    {"inspect_uvs", inspect_uvs, METH_VARARGS, "inspect_uvs(arrays, threads)"},
    {"arrange", arrange, METH_VARARGS,
     "arrange(arrays, threads, page_size) -> placements, page sizes, as bytes"},
    {NULL, NULL, 0, NULL}};

/* The extension module. Each binding file brings its own table of functions. */
#include "python/call.h"

extern PyMethodDef pl_atlas_methods[];
extern PyMethodDef pl_export_methods[];
extern PyMethodDef pl_group_methods[];
extern PyMethodDef pl_lightmap_methods[];
extern PyMethodDef pl_probe_methods[];
extern PyMethodDef pl_relief_methods[];
extern PyMethodDef pl_solver_methods[];
extern PyMethodDef pl_training_methods[];
extern PyMethodDef pl_vertex_methods[];

static int add_functions(PyObject *module)
{
    PyMethodDef *const tables[] = {
        pl_atlas_methods,  pl_export_methods, pl_group_methods,    pl_lightmap_methods, pl_probe_methods,
        pl_relief_methods, pl_solver_methods, pl_training_methods, pl_vertex_methods,
    };
    for (size_t i = 0; i < sizeof tables / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, tables[i]) != 0)
            return -1;
    return 0;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)add_functions}, {0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}

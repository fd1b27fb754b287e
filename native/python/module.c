/* The extension module. Each binding file brings its own table of functions. */
#include "python/call.h"

extern PyMethodDef pl_atlas_methods[];
extern PyMethodDef pl_export_methods[];
extern PyMethodDef pl_group_methods[];
extern PyMethodDef pl_lightmap_methods[];
extern PyMethodDef pl_probe_methods[];
extern PyMethodDef pl_relief_methods[];
extern PyMethodDef pl_solver_methods[];
extern PyMethodDef pl_vertex_methods[];

static int add_functions(PyObject *module)
{
    if (PyModule_AddFunctions(module, pl_atlas_methods) != 0)
        return -1;
    if (PyModule_AddFunctions(module, pl_export_methods) != 0)
        return -1;
    if (PyModule_AddFunctions(module, pl_group_methods) != 0)
        return -1;
    if (PyModule_AddFunctions(module, pl_lightmap_methods) != 0)
        return -1;
    if (PyModule_AddFunctions(module, pl_probe_methods) != 0)
        return -1;
    if (PyModule_AddFunctions(module, pl_relief_methods) != 0)
        return -1;
    if (PyModule_AddFunctions(module, pl_vertex_methods) != 0)
        return -1;
    return PyModule_AddFunctions(module, pl_solver_methods);
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)add_functions}, {0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void)
{
    return PyModuleDef_Init(&definition);
}

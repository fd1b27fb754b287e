#include "python/call.h"

PyMethodDef pl_solver_methods[] = {{NULL, NULL, 0, NULL}};

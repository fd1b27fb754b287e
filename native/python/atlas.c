#include "python/call.h"

PyMethodDef pl_atlas_methods[] = {{NULL, NULL, 0, NULL}};

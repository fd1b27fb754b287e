/* Embree's bounding volume hierarchy over a flattened scene. */
#pragma once

#include "scene/scene.h"

bool pl_hierarchy_build(pl_job *job, pl_scene *scene, const char *embree_path);
void pl_hierarchy_release(pl_scene *scene);

/* Return false to end the search. */
typedef bool pl_visit_triangle(void *context, uint32_t triangle);

/* Visits every triangle that enters the box, and some that only come near. */
void pl_triangles_near(const pl_scene *scene, pl_box box, pl_visit_triangle *visit, void *context);

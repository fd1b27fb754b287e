#include "atlas/corners.h"

#include "atlas/groups.h"
#include "atlas/weld.h"

/* Unit vectors no farther apart than these are one: about a quarter of a degree, and one degree. */
#define SAME_NORMAL 0.004f
#define SAME_TANGENT 0.02f

/* A corner is compared with so many of the unlike ones before it, so that a fan costs linear time. */
enum { MOST_COMPARED = 16 };

typedef bool likeness(const pl_corners_def *def, uint32_t a, uint32_t b);

static bool have_one_normal(const pl_corners_def *def, uint32_t a, uint32_t b)
{
    return v3_length(v3_sub(def->normals[a], def->normals[b])) < SAME_NORMAL;
}

static bool have_one_frame(const pl_corners_def *def, uint32_t a, uint32_t b)
{
    pl_tangent first = def->tangents[a];
    pl_tangent second = def->tangents[b];
    return first.sign == second.sign && v3_length(v3_sub(first.along_u, second.along_u)) < SAME_TANGENT;
}

/* Divides the corners of each label by likeness, and numbers the parts. Returns how many there are. */
static uint32_t divide(pl_scratch *scratch, const pl_corners_def *def, const uint32_t *labels,
                       uint32_t label_count, likeness *are_alike, uint32_t *parts)
{
    pl_groups groups = pl_group(scratch, labels, def->corner_count, label_count);
    for (uint32_t group = 0; group < groups.count; group++) {
        uint32_t leaders[MOST_COMPARED];
        uint32_t found = 0;
        for (uint32_t i = 0; i < pl_group_size(&groups, group); i++) {
            uint32_t corner = pl_group_members(&groups, group)[i];
            parts[corner] = corner;
            for (uint32_t k = 0; k < pl_min_u32(found, MOST_COMPARED) && parts[corner] == corner; k++)
                parts[corner] = are_alike(def, leaders[k], corner) ? leaders[k] : corner;
            if (parts[corner] == corner)
                leaders[found++ % MOST_COMPARED] = corner;
        }
    }
    return groups.count ? pl_label_sets(parts, def->corner_count) : 0;
}

bool pl_number_corners(pl_job *job, const pl_corners_def *def, uint32_t *points, uint32_t *rows)
{
    for (uint32_t corner = 0; corner < def->corner_count; corner++)
        if (def->vertices[corner] >= def->vertex_count)
            return pl_fail(job, PL_BAD_INPUT, "triangle %u uses a missing vertex", corner / 3);
    pl_scratch scratch = {.job = job};
    uint32_t *places = pl_duplicate(job, &scratch.overflow, def->vertices, def->corner_count, sizeof *places);
    if (places && pl_weld(&scratch, def->positions, def->vertex_count, places, def->corner_count)) {
        uint32_t point_count = divide(&scratch, def, places, def->vertex_count, have_one_normal, points);
        if (pl_running(job))
            divide(&scratch, def, points, point_count, have_one_frame, rows);
    }
    pl_scratch_end(&scratch);
    return pl_running(job);
}

#include "probes/field.h"

#include "base/parallel.h"
#include "probes/harmonics.h"

/* So many points go down the tree side by side, and the processor waits for their memory all at once. */
enum { BATCH = 32, GRAIN = 256 * BATCH, DEEPEST = 96 };

typedef struct looking {
    pl_job *job;
    const pl_field *field;
    const pl_look_up *look_up;
} looking;

/* The nearest point of any volume, from 0 to 1 across the root. */
PL_INLINE vec3 nearest_in_root(const pl_field *field, const double point[3])
{
    double shortest[4] = {0, 0, 0, INFINITY};
    for (const pl_volume *box = field->volumes; box < field->volumes + field->volume_count; box++) {
        double way[4] = {0};
        for (uint32_t k = 1; k < 4; k++) {
            const double *axis = box->rows[k];
            double along = axis[0] * (point[0] - box->rows[0][0]) + axis[1] * (point[1] - box->rows[0][1]) +
                           axis[2] * (point[2] - box->rows[0][2]);
            double below = along < axis[3] ? along : axis[3];
            double step = (below > -axis[3] ? below : -axis[3]) - along;
            for (uint32_t j = 0; j < 3; j++)
                way[j] += step * axis[j];
            way[3] += step * step;
        }
        for (uint32_t j = 0; j < 4; j++)
            shortest[j] = way[3] < shortest[3] ? way[j] : shortest[j];
    }
    float place[3];
    for (uint32_t j = 0; j < 3; j++)
        place[j] = pl_clamp((float)(point[j] + shortest[j] - field->low.of[j]) / (float)field->size, 0, 1);
    return (vec3){place[0], place[1], place[2]};
}

/* Takes a point one node down. False if it has arrived, or the field is damaged. */
PL_INLINE bool descend(const pl_field *field, pl_field_node *node, vec3 *place)
{
    uint32_t child = (uint32_t)node->index;
    if (node->kind == PL_EIGHTHS) {
        uint32_t x = place->x >= 0.5f;
        uint32_t y = place->y >= 0.5f;
        uint32_t z = place->z >= 0.5f;
        *place = v3_sub(v3_scale(*place, 2), (vec3){(float)x, (float)y, (float)z});
        child += 4 * x + 2 * y + z;
    } else if ((uint32_t)node->kind < field->wall_count) {
        child += pl_height(field->walls[node->kind], *place) >= 0;
    } else {
        return false;
    }
    *node = child < field->node_count ? field->nodes[child] : (pl_field_node){PL_LEAF, -1};
    return true;
}

PL_INLINE void blend(const float *rows, uint32_t width, const pl_corners *corners, vec3 place,
                     float *restrict sum)
{
    for (uint32_t i = 0; i < width; i++)
        sum[i] = 0;
    for (uint32_t corner = 0; corner < 8; corner++) {
        const float *row = rows + (size_t)corners->of[corner] * width;
        float weight = pl_corner_weight(corner, place);
        for (uint32_t i = 0; i < width; i++)
            sum[i] += weight * row[i];
    }
}

PL_INLINE void shade(const float packed[PL_PACKED_FLOATS], vec3 normal, float colour[3])
{
    float basis[PL_HARMONICS];
    pl_harmonics_towards(v3_unit(normal), basis);
    for (uint32_t c = 0; c < 3; c++) {
        float sum = packed[24 + c] * basis[8];
        for (uint32_t i = 0; i < 8; i++)
            sum += packed[8 * c + i] * basis[i];
        colour[c] = pl_max(sum, 0);
    }
}

PL_KERNEL bool look_up_batch(const pl_field *field, const pl_look_up *self, uint32_t first, uint32_t count)
{
    vec3 places[BATCH];
    pl_field_node nodes[BATCH];
    for (uint32_t i = 0; i < count; i++) {
        places[i] = nearest_in_root(field, self->points[first + i].of);
        nodes[i] = field->nodes[0];
    }
    bool any_moved = true;
    for (uint32_t depth = 0; any_moved && depth < DEEPEST; depth++) {
        any_moved = false;
        for (uint32_t i = 0; i < count; i++)
            any_moved |= descend(field, &nodes[i], &places[i]);
    }
    for (uint32_t i = 0; i < count; i++) {
        if ((uint32_t)nodes[i].index >= field->leaf_count)
            return false;
        for (uint32_t corner = 0; corner < 8; corner++) {
            uint32_t probe = field->corners[nodes[i].index].of[corner];
            if (probe >= self->probe_count)
                return false;
            PL_PREFETCH(self->rows + (size_t)probe * self->width);
            PL_PREFETCH(self->rows + ((size_t)probe + 1) * self->width - 1);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const pl_corners *corners = &field->corners[nodes[i].index];
        size_t point = (size_t)first + i;
        if (self->normals) {
            float packed[PL_PACKED_FLOATS];
            blend(self->rows, PL_PACKED_FLOATS, corners, places[i], packed);
            shade(packed, self->normals[point], self->found + 3 * point);
        } else {
            blend(self->rows, self->width, corners, places[i], self->found + point * self->width);
        }
    }
    return true;
}

static void look_up_run(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const looking *self = context;
    for (uint32_t first = begin; first < end; first += BATCH)
        if (!look_up_batch(self->field, self->look_up, first, pl_min_u32(BATCH, end - first)))
            pl_fail(self->job, PL_BAD_INPUT, "the light field is damaged");
}

bool pl_field_look_up(pl_job *job, const pl_field *field, const pl_look_up *look_up)
{
    if (!field->node_count || (look_up->normals && look_up->width != PL_PACKED_FLOATS))
        return pl_fail(job, PL_BAD_INPUT, "the light field is empty, or its rows are not packed harmonics");
    return pl_parallel_for(job, look_up->count, GRAIN, look_up_run, &(looking){job, field, look_up});
}

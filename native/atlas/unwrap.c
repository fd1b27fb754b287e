#include "atlas/unwrap.h"

#include "atlas/align.h"
#include "atlas/sealed.h"
#include "atlas/segment.h"

typedef struct unwrapper {
    const pl_meshes *meshes;
    const uint8_t *is_sealed;
    pl_charts *out;
    pl_surface surface;
    pl_flattener flattener;
    pl_groups groups; /* of triangles: first by region, then by chart */
    pl_keyed *schedule;
} unwrapper;

/* Regions are what joining edges connect. Afterwards only open edges lie between them. */
static bool find_regions(pl_scratch *memory, unwrapper *self)
{
    pl_surface *surface = &self->surface;
    uint32_t *regions = pl_connected_triangles(memory, surface);
    if (!regions)
        return false;
    uint32_t count = pl_label_sets(regions, surface->triangle_count);
    for (uint32_t edge = 0; edge < 3 * surface->triangle_count; edge++)
        if (surface->edge_kinds[edge] == PL_EDGE_CREASE &&
            regions[surface->twins[edge] / 3] != regions[edge / 3])
            surface->edge_kinds[edge] = PL_EDGE_OPEN;
    self->groups = pl_group(memory, regions, surface->triangle_count, count);
    self->schedule = PL_TAKE(memory, pl_keyed, count);
    if (!pl_running(memory->job))
        return false;
    /* The largest go first, so that no thread is left alone with one at the end. */
    for (uint32_t region = 0; region < count; region++)
        self->schedule[region] = (pl_keyed){PL_MAX_TRIANGLES - pl_group_size(&self->groups, region), region};
    return pl_sort(memory->job, self->schedule, count);
}

static void segment_region(void *context, pl_scratch *scratch, uint32_t index)
{
    const unwrapper *self = context;
    uint32_t region = self->schedule[index].item;
    const uint32_t *triangles = pl_group_members(&self->groups, region);
    if (!pl_is_collapsed(&self->surface, triangles[0]))
        pl_segment(scratch, &self->flattener, triangles, pl_group_size(&self->groups, region),
                   self->out->of_triangles);
}

/* From triangles that stand for charts to numbers from 0. A mesh that is all collapsed gets an empty chart.
 */
static void number_charts(const unwrapper *self)
{
    pl_charts *out = self->out;
    uint32_t *numbers = self->flattener.slots;
    memset(numbers, 0xff, self->surface.triangle_count * sizeof *numbers);
    out->count = 0;
    for (uint32_t mesh = 0; mesh < self->meshes->mesh_count; mesh++) {
        uint32_t first_chart = out->count;
        for (uint32_t t = self->meshes->triangle_starts[mesh]; t < self->meshes->triangle_starts[mesh + 1];
             t++) {
            if (out->of_triangles[t] == PL_NO_INDEX)
                continue;
            uint32_t *number = &numbers[out->of_triangles[t]];
            if (*number == PL_NO_INDEX)
                *number = out->count++;
            out->of_triangles[t] = *number;
        }
        out->count += out->count == first_chart;
        for (uint32_t chart = first_chart; chart < out->count; chart++)
            out->charts[chart] = (pl_chart){.mesh = mesh, .is_sealed = true};
    }
}

static void describe_chart(void *context, pl_scratch *scratch, uint32_t index)
{
    const unwrapper *self = context;
    const pl_meshes *meshes = self->meshes;
    pl_chart *chart = &self->out->charts[index];
    const uint32_t *triangles = pl_group_members(&self->groups, index);
    const vec3 *positions = meshes->positions + meshes->vertex_starts[chart->mesh];
    uint32_t count = pl_group_size(&self->groups, index);
    if (!count)
        return;
    pl_box box = pl_box_empty();
    double area = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t t = triangles[i];
        chart->face_count += self->surface.face_heads[t] == t;
        area += self->surface.areas[t];
        chart->is_sealed &= self->is_sealed[t] || !(self->surface.areas[t] > 0);
        for (uint32_t corner = 3 * t; corner < 3 * t + 3; corner++)
            box = pl_box_grow(box, positions[meshes->vertices[corner]]);
    }
    chart->area = (float)area;
    chart->centre = pl_box_centre(box);
    chart->size =
        pl_align_chart(scratch, &self->surface, self->out->of_triangles, triangles, count, self->out->uvs);
}

/* A collapsed face takes no texels, and shows the light of a vertex that it touches. */
static void attach_collapsed_faces(const unwrapper *self, uint32_t *live_corners)
{
    const pl_surface *surface = &self->surface;
    pl_charts *out = self->out;
    memset(live_corners, 0xff, self->meshes->vertex_count * sizeof *live_corners);
    for (uint32_t corner = 0; corner < 3 * surface->triangle_count; corner++)
        if (!pl_is_collapsed(surface, corner / 3))
            live_corners[surface->vertices[corner]] = corner;
    for (uint32_t mesh = 0, first_chart = 0; mesh < self->meshes->mesh_count; mesh++) {
        while (out->charts[first_chart].mesh != mesh)
            first_chart++;
        uint32_t fallback = out->charts[first_chart].face_count
                                ? 3 * pl_group_members(&self->groups, first_chart)[0]
                                : PL_NO_INDEX;
        for (uint32_t t = self->meshes->triangle_starts[mesh]; t < self->meshes->triangle_starts[mesh + 1];
             t++) {
            if (!pl_is_collapsed(surface, t))
                continue;
            uint32_t source = fallback;
            for (uint32_t corner = 3 * surface->face_heads[t], k = 0; k < 3; k++)
                if (live_corners[surface->vertices[corner + k]] != PL_NO_INDEX)
                    source = live_corners[surface->vertices[corner + k]];
            out->of_triangles[t] = source == PL_NO_INDEX ? first_chart : out->of_triangles[source / 3];
            for (uint32_t corner = 3 * t; corner < 3 * t + 3; corner++)
                out->uvs[corner] = source == PL_NO_INDEX ? (vec2){0, 0} : out->uvs[source];
        }
    }
}

static bool unwrap(pl_scratch *memory, unwrapper *self)
{
    pl_job *job = memory->job;
    pl_charts *out = self->out;
    uint32_t count = self->meshes->triangle_count;
    if (!pl_build_surface(memory, self->meshes, &self->surface) ||
        !pl_cut_round_sealed(memory, &self->surface, self->is_sealed) || !find_regions(memory, self))
        return false;
    self->flattener = (pl_flattener){&self->surface, PL_TAKE(memory, uint32_t, count), out->uvs};
    uint32_t *live_corners = PL_TAKE(memory, uint32_t, self->meshes->vertex_count);
    memset(out->of_triangles, 0xff, count * sizeof *out->of_triangles);
    pl_span_of_rest(job, 0.6f);
    if (!pl_for_each(job, self->groups.count, segment_region, self))
        return false;
    number_charts(self);
    self->groups = pl_group(memory, out->of_triangles, count, out->count);
    if (!pl_for_each(job, out->count, describe_chart, self))
        return false;
    attach_collapsed_faces(self, live_corners);
    return true;
}

bool pl_unwrap(pl_job *job, const pl_meshes *meshes, const uint8_t *is_sealed, pl_charts *charts)
{
    pl_scratch memory = {.job = job};
    unwrapper self = {.meshes = meshes, .is_sealed = is_sealed, .out = charts};
    bool is_done = unwrap(&memory, &self);
    pl_scratch_end(&memory);
    return is_done;
}

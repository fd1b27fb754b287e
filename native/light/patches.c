#include "light/patches.h"

#include "base/parallel.h"
#include "base/random.h"
#include "scene/hierarchy.h"

enum { MOST_PER_SIDE = 4, FEWEST_PLACES = 4 };

/* In cell widths: how thick a flat sheet may be, how close a wall must come to divide it, and how high
 * an anchor floats. */
#define FLATNESS 1e-3f
#define TOUCH 0.1f
#define ANCHOR_HEIGHT 0.4f

/* In cell faces: a smaller sheet gets half the places, and a far smaller one the fewest. */
#define SMALL_SHEET 0.15f
#define TINY_SHEET 0.04f

typedef struct side {
    vec3 anchors[MOST_PER_SIDE];
    uint16_t members[MOST_PER_SIDE];
    uint8_t count;
    bool is_undivided;
} side;

typedef struct building {
    const pl_scene *scene;
    pl_patches *patches;
    pl_sheets sheets;
    side (*sides)[2];
    atomic_uint_least64_t rays;
} building;

/* One sheet, measured in its grid. */
typedef struct shape {
    const pl_scene *scene;
    const pl_sheet_table *table;
    const pl_sheet *sheet;
    const uint32_t *triangles;
    pl_view view;
    float cells_per_unit;
    float area;
    pl_box bounds;
    vec3 centre;
    vec3 facing;        /* of its first triangle */
    vec2 heights;       /* lowest and highest, along `facing` */
    bool is_touched[2]; /* by a wall on the front, on the back */
} shape;

static pl_polygon piece_of(const shape *self, uint32_t index, vec3 corners[3])
{
    pl_triangle_in_grid(self->scene, self->table, self->triangles[index], corners);
    return pl_triangle_in_cell(corners, self->sheet->cell);
}

static shape measure(const building *self, const pl_sheet *sheet)
{
    shape measured = {self->scene,
                      &self->patches->table,
                      sheet,
                      self->sheets.triangles + sheet->triangles.first,
                      .bounds = pl_box_empty(),
                      .heights = {INFINITY, -INFINITY}};
    uint32_t first = measured.triangles[0];
    measured.view = *pl_view_of(self->scene, first);
    measured.cells_per_unit = pl_cells_per_unit(measured.table, measured.table->kinds[first]);
    measured.facing = self->scene->surfaces[first].facing;
    for (uint32_t i = 0; i < sheet->triangles.count; i++) {
        vec3 corners[3];
        vec3 centre;
        pl_polygon piece = piece_of(&measured, i, corners);
        float area = pl_polygon_area(&piece, &centre);
        measured.area += area;
        if (area > 0)
            measured.centre = v3_step(measured.centre, v3_sub(centre, measured.centre), area / measured.area);
        for (uint32_t k = 0; k < piece.count; k++) {
            float height = v3_dot(piece.corners[k], measured.facing);
            measured.bounds = pl_box_grow(measured.bounds, piece.corners[k]);
            measured.heights = (vec2){pl_min(measured.heights.x, height), pl_max(measured.heights.y, height)};
        }
    }
    return measured;
}

/* Spreads places at equal steps of area. The first one lies nearest the centre. */
static void spread_places(const shape *self, uint32_t seed, pl_sheet_places *out)
{
    uint32_t wanted = self->area > SMALL_SHEET  ? PL_SPOTS
                      : self->area > TINY_SHEET ? PL_SPOTS / 2
                                                : FEWEST_PLACES;
    float step = self->area / (float)wanted;
    float next = step * pl_random(seed, 0);
    float nearest = INFINITY;
    out->area = self->area;
    for (uint32_t i = 0; i < self->sheet->triangles.count; i++) {
        vec3 corners[3];
        vec3 centre;
        pl_polygon piece = piece_of(self, i, corners);
        float area = pl_polygon_area(&piece, &centre);
        while (next < area && out->count < wanted) {
            vec3 point = pl_polygon_point(&piece, area, (vec2){next / area, pl_even2(seed, out->count).x});
            pl_place place = {self->triangles[i], pl_barycentric(corners, point)};
            float distance = v3_length(v3_sub(point, self->centre));
            out->places[out->count++] = distance < nearest ? out->places[0] : place;
            if (distance < nearest) {
                out->places[0] = place;
                nearest = distance;
            }
            next += step;
        }
        next -= area;
    }
}

/* Notes whether the triangle stands on the flat sheet, with some of the sheet on either side of it. */
static bool look_for_wall(void *context, uint32_t triangle)
{
    shape *self = context;
    const pl_surface *surface = &self->scene->surfaces[triangle];
    pl_box bounds = pl_box_empty();
    vec2 heights = {INFINITY, -INFINITY};
    vec3 corner;
    for (uint32_t k = 0; k < 3; k++) {
        corner = pl_in_grid(self->scene->corners[triangle][k], self->cells_per_unit);
        float height = v3_dot(corner, self->facing) - self->heights.x;
        bounds = pl_box_grow(bounds, corner);
        heights = (vec2){pl_min(heights.x, height), pl_max(heights.y, height)};
    }
    float gap =
        v3_largest(v3_max(v3_sub(bounds.low, self->bounds.high), v3_sub(self->bounds.low, bounds.high)));
    float from_plane = v3_dot(v3_sub(pl_box_centre(self->bounds), corner), surface->facing);
    float reach = 0.5f * v3_dot(pl_box_size(self->bounds), v3_abs(surface->facing));
    uint32_t walls = (PL_STOPS_BOUNCE | PL_STOPS_SHADOW) * PL_EVERY_TIER;
    if (gap < TOUCH && heights.x < TOUCH && heights.y > -TOUCH && surface->mask & walls &&
        fabsf(from_plane) + surface->clearance * self->cells_per_unit < reach) {
        self->is_touched[0] = self->is_touched[0] || heights.y > 2 * FLATNESS;
        self->is_touched[1] = self->is_touched[1] || heights.x < -FLATNESS;
    }
    return !(self->is_touched[0] && self->is_touched[1]);
}

static void look_for_walls(shape *self)
{
    self->is_touched[0] = self->is_touched[1] = self->heights.y - self->heights.x > FLATNESS;
    if (self->is_touched[0])
        return;
    vec3 shift = pl_in_grid((vec3){0}, 0);
    vec3 margin = {0.5f * TOUCH, 0.5f * TOUCH, 0.5f * TOUCH};
    pl_box world = {v3_scale(v3_sub(v3_sub(self->bounds.low, margin), shift), 1 / self->cells_per_unit),
                    v3_scale(v3_sub(v3_add(self->bounds.high, margin), shift), 1 / self->cells_per_unit)};
    pl_triangles_near(self->scene, world, look_for_wall, self);
}

static vec3 anchor_over(pl_tracer *tracer, pl_spot spot, float width)
{
    pl_ray ray;
    pl_aim(&ray, spot.position, spot.facing, 2 * ANCHOR_HEIGHT * width);
    pl_trace_wall(tracer, &ray, false);
    return v3_step(spot.position, spot.facing, 0.5f * ray.distance);
}

/* Which of the positions in `among` see the anchor. */
static uint32_t seeing(pl_tracer *tracer, const vec3 positions[PL_SPOTS], uint32_t among, vec3 anchor)
{
    uint32_t seen = 0;
    for (uint32_t first = 0; among >> first; first += PL_LANES) {
        pl_packet packet;
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            pl_aim_lane(&packet, lane, anchor, v3_sub(positions[first + lane], anchor),
                        among >> (first + lane) & 1 ? 1 : -1);
        pl_trace_walls(tracer, &packet, false);
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            seen |= (uint32_t)(packet.triangle[lane] == PL_NONE) << (first + lane);
    }
    return seen & among;
}

static side divide(pl_tracer *tracer, const pl_sheet_places *sheet, bool on_back, bool is_touched,
                   float width)
{
    vec3 positions[PL_SPOTS] = {0};
    for (uint32_t i = 0; i < sheet->count && is_touched; i++)
        positions[i] = pl_spot_at(tracer->scene, sheet->places[i], on_back).position;
    side divided = {.is_undivided = !is_touched};
    uint32_t left = (1u << sheet->count) - 1;
    for (uint32_t i = 0; left && divided.count < MOST_PER_SIDE; i++) {
        if (!(left >> i & 1))
            continue;
        vec3 anchor = anchor_over(tracer, pl_spot_at(tracer->scene, sheet->places[i], on_back), width);
        uint32_t members = is_touched ? 1u << i | seeing(tracer, positions, left & ~(1u << i), anchor) : left;
        divided.anchors[divided.count] = anchor;
        divided.members[divided.count++] = (uint16_t)members;
        left &= ~members;
    }
    return divided;
}

static void divide_sheets(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    building *self = context;
    pl_tracer tracer = {.scene = self->scene};
    for (uint32_t s = begin; s < end; s++) {
        const pl_sheet *sheet = &self->sheets.sheets[s];
        pl_sheet_places *places = &self->patches->sheets[s];
        shape measured = measure(self, sheet);
        spread_places(&measured, (uint32_t)(measured.table->slots[sheet->slot].key >> 16), places);
        if (!places->count)
            continue;
        look_for_walls(&measured);
        tracer.view = measured.view;
        for (uint32_t back = 0; back < 2; back++)
            self->sides[s][back] =
                divide(&tracer, places, back, measured.is_touched[back], 1 / measured.cells_per_unit);
    }
    atomic_fetch_add(&self->rays, tracer.rays);
}

static bool is_translucent(const pl_scene *scene, const pl_sheet_places *sheet)
{
    bool any = false;
    for (uint32_t i = 0; i < sheet->count; i++)
        any = any || v3_largest(pl_material_of(scene, sheet->places[i].triangle)->translucency.factor) > 0;
    return any;
}

/* Counts the patches, and lists them if there is a list. */
static void list_patches(pl_job *job, const building *self)
{
    pl_patches *out = self->patches;
    out->count = 0;
    for (uint32_t s = 0; s < self->sheets.count && pl_running(job); s++) {
        const side *sides = self->sides[s];
        uint32_t found = (uint32_t)sides[0].count + sides[1].count;
        uint32_t twins = is_translucent(self->scene, &out->sheets[s]) ? found : 0;
        pl_sheet_slot *slot = &out->table.slots[self->sheets.sheets[s].slot];
        *slot = (pl_sheet_slot){slot->key,
                                out->count,
                                {sides[0].count, sides[1].count},
                                {sides[0].is_undivided, sides[1].is_undivided}};
        for (uint32_t i = 0; out->patches && i < found; i++) {
            bool on_back = i >= sides[0].count;
            uint32_t k = on_back ? i - sides[0].count : i;
            pl_patch patch = {
                sides[on_back].anchors[k], s, sides[on_back].members[k], on_back, false, PL_NONE};
            if (twins) {
                out->patches[out->count + found + i] =
                    (pl_patch){patch.anchor, s, patch.members, !on_back, true, PL_NONE};
                patch.twin = out->count + found + i;
            }
            out->patches[out->count + i] = patch;
        }
        out->count += found + twins;
    }
}

bool pl_patches_build(pl_job *job, pl_arena *arena, const pl_scene *scene, const float *widths,
                      float usual_width, pl_patches *patches, uint64_t *rays)
{
    pl_arena scratch = {0};
    *patches = (pl_patches){0};
    building self = {.scene = scene, .patches = patches};
    if (pl_sheets_find(job, arena, &scratch, scene, widths, usual_width, &patches->table, &self.sheets)) {
        patches->sheets = PL_NEW(job, arena, pl_sheet_places, self.sheets.count);
        self.sides = pl_allocate(job, &scratch, self.sheets.count, sizeof *self.sides);
        pl_job_span(job, 0.25f);
    }
    if (pl_parallel_for(job, self.sheets.count, 64, divide_sheets, &self)) {
        list_patches(job, &self);
        patches->patches = PL_NEW(job, arena, pl_patch, patches->count);
        list_patches(job, &self);
    }
    *rays += self.rays;
    pl_arena_free(&scratch);
    return pl_running(job);
}

uint32_t pl_patch_places(const pl_patches *patches, uint32_t patch, pl_place places[PL_SPOTS])
{
    const pl_sheet_places *sheet = &patches->sheets[patches->patches[patch].sheet];
    uint32_t count = 0;
    for (uint32_t i = 0; i < sheet->count; i++)
        if (patches->patches[patch].members >> i & 1)
            places[count++] = sheet->places[i];
    return count;
}

uint32_t pl_patch_choose(pl_tracer *tracer, const pl_patches *patches, pl_candidates candidates,
                         const pl_ray *ray)
{
    if (candidates.is_certain)
        return candidates.first;
    vec3 position = pl_spot_at_hit(tracer->scene, ray, candidates.on_back).position;
    for (uint32_t patch = candidates.first; patch < candidates.first + candidates.count; patch++)
        if (!pl_bounce_stops_between(tracer, position, patches->patches[patch].anchor))
            return patch;
    return PL_NONE;
}

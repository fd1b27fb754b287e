#include "atlas/texels.h"

#include "base/parallel.h"
#include "base/polygon.h"

enum { BAND_ROWS = 64, MOST_OVERLAPS = 1 << 30 };

/* In texels: how far a triangle shrinks before it claims any, and the side of the widest tile. */
#define SHRINKAGE 0.005f
#define TILE_REACH 64.0f

/* One place in each row and each column of a 16 x 16 grid, from the texel's centre in 32nds. */
static const vec2 OFFSETS[PL_TEXEL_PLACES / 2] = {{-5, 7},  {9, 13}, {13, 1},   {-1, -5},
                                                  {-11, 9}, {7, 3},  {-3, -15}, {-15, -11}};

/* A triangle's barycentric weights as a function of the position on the page. */
typedef struct unmapping {
    vec2 origin, per_x, per_y;
} unmapping;

PL_INLINE unmapping unmapping_of(const vec2 uvs[3])
{
    vec2 first = v2_sub(uvs[1], uvs[0]);
    vec2 second = v2_sub(uvs[2], uvs[0]);
    float area = v2_cross(first, second);
    float inverse = fabsf(area) > 1e-12f ? 1 / area : NAN;
    return (unmapping){
        uvs[0], {inverse * second.y, -inverse * first.y}, {-inverse * second.x, inverse * first.x}};
}

PL_INLINE vec2 weights_at(const unmapping *map, vec2 at)
{
    return v2_add(v2_scale(map->per_x, at.x - map->origin.x), v2_scale(map->per_y, at.y - map->origin.y));
}

PL_INLINE bool is_inside(vec2 weights)
{
    return (weights.x >= 0) & (weights.y >= 0) & (weights.x + weights.y <= 1.000001f);
}

PL_INLINE vec2 centre_of(const pl_texels *texels, uint32_t pixel)
{
    uint32_t row = pixel / texels->width;
    return (vec2){(float)(pixel - row * texels->width) + 0.5f, (float)row + 0.5f};
}

void pl_texel_steps(const pl_scene *scene, pl_atlas atlas, uint32_t triangle, vec3 steps[2])
{
    const vec3 *corners = scene->corners[triangle];
    unmapping map = unmapping_of(atlas.uvs[triangle]);
    for (uint32_t axis = 0; axis < 2; axis++) {
        vec2 per = axis ? map.per_y : map.per_x;
        vec3 step =
            v3_step(v3_scale(v3_sub(corners[1], corners[0]), per.x), v3_sub(corners[2], corners[0]), per.y);
        steps[axis] = v3_finite(step) ? step : (vec3){0};
    }
}

float pl_texel_width(const pl_scene *scene, pl_atlas atlas, uint32_t triangle)
{
    vec3 steps[2];
    pl_texel_steps(scene, atlas, triangle, steps);
    float width = 0.5f * (v3_length(steps[0]) + v3_length(steps[1]));
    return width < PL_FARTHEST ? width : 0;
}

/* A little smaller than it is: a chart's edge on a texel's edge does not claim that texel. */
static void shrink(const vec2 uvs[3], vec3 corners[3])
{
    vec2 centre = pl_interpolate2(uvs, (vec2){1 / 3.0f, 1 / 3.0f});
    for (uint32_t k = 0; k < 3; k++) {
        vec2 inward = v2_sub(centre, uvs[k]);
        vec2 at = v2_add(uvs[k], v2_scale(inward, pl_min(SHRINKAGE / v2_length(inward), 1)));
        corners[k] = (vec3){at.x, at.y, 0.5f};
    }
}

typedef struct rasterising {
    pl_job *job;
    pl_texels *texels;
    uint32_t *kinds; /* for each texel: its view */
} rasterising;

typedef struct stroke {
    pl_texels *texels;
    uint32_t triangle;
} stroke;

/* While there is no list, `at_pixel` counts the triangles. */
static void touch_pixels(void *context, pl_cell first, uint32_t count)
{
    const stroke *self = context;
    pl_texels *texels = self->texels;
    uint32_t *pixels = texels->at_pixel + (size_t)first.y * texels->width + first.x;
    for (uint32_t i = 0; i < count; i++) {
        if (texels->triangles) {
            pl_run *run = &texels->texels[pixels[i]].triangles;
            texels->triangles[run->first + run->count++] = self->triangle;
        } else {
            pixels[i]++;
        }
    }
}

/* Each band of rows looks at every triangle, so no two threads share a pixel. */
static void rasterise_band(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const rasterising *self = context;
    pl_box band = {{0, (float)begin, 0}, {(float)self->texels->width, (float)end, 1}};
    for (uint32_t i = 0; i < self->texels->on_page_count; i++) {
        uint32_t triangle = self->texels->on_page[i];
        const vec2 *uvs = self->texels->atlas.uvs[triangle];
        if (pl_max(uvs[0].y, pl_max(uvs[1].y, uvs[2].y)) < band.low.y ||
            pl_min(uvs[0].y, pl_min(uvs[1].y, uvs[2].y)) > band.high.y)
            continue;
        if (!pl_running(self->job))
            return;
        vec3 corners[3];
        shrink(uvs, corners);
        pl_cells_of_triangle(corners, band, touch_pixels, &(stroke){self->texels, triangle});
    }
}

static bool number_texels(pl_job *job, pl_arena *arena, pl_texels *texels)
{
    uint32_t pixel_count = texels->width * texels->height;
    uint64_t overlaps = 0;
    for (uint32_t pixel = 0; pixel < pixel_count; pixel++) {
        texels->count += texels->at_pixel[pixel] > 0;
        overlaps += texels->at_pixel[pixel];
    }
    if (overlaps > MOST_OVERLAPS)
        return pl_fail(job, PL_BAD_INPUT, "the lightmap UVs of page %u overlap each other many times over",
                       texels->page);
    texels->texels = PL_NEW(job, arena, pl_texel, texels->count);
    texels->triangles = PL_NEW(job, arena, uint32_t, overlaps);
    texels->order = PL_NEW(job, arena, pl_placed, texels->count);
    uint32_t count = 0;
    uint32_t first = 0;
    for (uint32_t row = 0; row < texels->height && pl_running(job); row++)
        for (uint32_t pixel = row * texels->width; pixel < (row + 1) * texels->width; pixel++) {
            uint32_t touches = texels->at_pixel[pixel];
            texels->at_pixel[pixel] = touches ? count : PL_NONE;
            if (touches)
                texels->texels[count++] =
                    (pl_texel){.pixel = pixel, .triangles.first = first, .open = UINT16_MAX};
            first += touches;
        }
    return pl_running(job);
}

pl_place pl_texel_centre(const pl_texels *texels, const pl_texel *texel)
{
    const uint32_t *triangles = texels->triangles + texel->triangles.first;
    vec2 centre = centre_of(texels, texel->pixel);
    for (uint32_t i = 0; i < texel->triangles.count; i++) {
        unmapping map = unmapping_of(texels->atlas.uvs[triangles[i]]);
        if (is_inside(weights_at(&map, centre)))
            return (pl_place){triangles[i], weights_at(&map, centre)};
    }
    pl_place best = {triangles[0], {1 / 3.0f, 1 / 3.0f}};
    float largest = 0;
    for (uint32_t i = 0; i < texel->triangles.count; i++) {
        const vec2 *uvs = texels->atlas.uvs[triangles[i]];
        vec3 corners[3];
        for (uint32_t k = 0; k < 3; k++)
            corners[k] = (vec3){uvs[k].x - centre.x + 0.5f, uvs[k].y - centre.y + 0.5f, 0.5f};
        vec3 middle;
        pl_polygon piece = pl_triangle_in_cell(corners, (pl_cell){0});
        float area = pl_polygon_area(&piece, &middle);
        if (area > largest) {
            best = (pl_place){triangles[i], pl_barycentric(corners, middle)};
            largest = area;
        }
    }
    return best;
}

void pl_texel_move(const pl_scene *scene, pl_texel *texel, pl_place place)
{
    pl_spot spot = pl_lit_spot(scene, place);
    texel->place = place;
    texel->position = v3_step(spot.position, spot.facing, texel->raise);
    texel->normal = spot.normal;
}

static void place_texels(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const rasterising *self = context;
    const pl_texels *texels = self->texels;
    const pl_scene *scene = texels->scene;
    for (uint32_t i = begin; i < end; i++) {
        pl_texel *texel = &texels->texels[i];
        pl_texel_move(scene, texel, pl_texel_centre(texels, texel));
        const pl_surface *surface = &scene->surfaces[texel->place.triangle];
        texel->width = pl_texel_width(scene, texels->atlas, texel->place.triangle);
        if (texel->width == 0)
            texel->width = sqrtf(surface->area);
        texels->order[i] = (pl_placed){.position = texel->position,
                                       .item = i,
                                       .normal = texel->normal,
                                       .normal_weight = TILE_REACH * texel->width};
        self->kinds[i] = scene->copies[surface->copy].view;
    }
}

static void order_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const pl_texels *texels = context;
    for (const pl_run *tile = texels->tiles.runs + begin; tile < texels->tiles.runs + end; tile++)
        pl_order_compactly(texels->order + tile->first, tile->count);
}

static void list_triangles(pl_job *job, pl_arena *arena, pl_texels *texels)
{
    const pl_scene *scene = texels->scene;
    uint32_t most = 0;
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        most += texels->atlas.pages[t] == texels->page;
    texels->on_page = PL_NEW(job, arena, uint32_t, most);
    for (uint32_t t = 0; t < scene->triangle_count && texels->on_page; t++)
        if (texels->atlas.pages[t] == texels->page && scene->surfaces[t].area > 0)
            texels->on_page[texels->on_page_count++] = t;
}

bool pl_texels_find(pl_job *job, pl_arena *arena, uint32_t tile_size, pl_texels *texels)
{
    pl_arena scratch = {0};
    rasterising self = {.job = job, .texels = texels};
    list_triangles(job, arena, texels);
    texels->at_pixel = PL_NEW(job, arena, uint32_t, (size_t)texels->width * texels->height);
    uint32_t band_rows = pl_max_u32(BAND_ROWS, texels->height / (4 * job->threads));
    if (pl_parallel_for(job, texels->height, band_rows, rasterise_band, &self) &&
        number_texels(job, arena, texels)) {
        self.kinds = PL_NEW(job, &scratch, uint32_t, texels->count);
        pl_parallel_for(job, texels->height, band_rows, rasterise_band, &self);
    }
    if (pl_parallel_for(job, texels->count, 4096, place_texels, &self) &&
        pl_cluster(job, arena, texels->order, texels->count, self.kinds, tile_size, &texels->tiles))
        pl_parallel_for(job, texels->tiles.count, 16, order_tiles, texels);
    pl_arena_free(&scratch);
    return pl_running(job);
}

uint32_t pl_texel_places(const pl_texels *texels, const pl_texel *texel, uint32_t count, uint32_t pattern,
                         pl_place *places)
{
    vec2 centre = centre_of(texels, texel->pixel);
    vec2 offsets[PL_TEXEL_PLACES];
    vec2 shift = pl_even2(0, pattern);
    for (uint32_t i = 0; i < count; i += 2) {
        vec2 at = v2_add(v2_scale(OFFSETS[i / 2], 1 / 32.0f), (vec2){0.5f, 0.5f});
        offsets[i] = (vec2){pl_wrap(at.x + shift.x) - 0.5f, pl_wrap(at.y + shift.y) - 0.5f};
        offsets[i + 1] = v2_scale(offsets[i], -1);
    }
    uint32_t all = (1u << count) - 1;
    uint32_t found = 0;
    const uint32_t *triangles = texels->triangles + texel->triangles.first;
    for (const uint32_t *t = triangles; t < triangles + texel->triangles.count && found != all; t++) {
        unmapping map = unmapping_of(texels->atlas.uvs[*t]);
        vec2 middle = weights_at(&map, centre);
        for (uint32_t i = 0; i < count; i++) {
            vec2 weights =
                v2_add(middle, v2_add(v2_scale(map.per_x, offsets[i].x), v2_scale(map.per_y, offsets[i].y)));
            if (!is_inside(weights) || found >> i & 1)
                continue;
            /* UVs with too small a margin put another chart in the same texel. */
            if (*t != texel->place.triangle &&
                v3_length(v3_sub(pl_interpolate(texels->scene->corners[*t], weights), texel->position)) >
                    3 * texel->width)
                break;
            places[i] = (pl_place){*t, weights};
            found |= 1u << i;
        }
    }
    return found;
}

uint32_t pl_texel_at(const pl_texels *texels, pl_place place)
{
    if (texels->atlas.pages[place.triangle] != texels->page)
        return PL_NONE;
    vec2 at = pl_interpolate2(texels->atlas.uvs[place.triangle], place.weights);
    bool is_on_page = at.x >= 0 && at.y >= 0 && at.x < (float)texels->width && at.y < (float)texels->height;
    return is_on_page ? texels->at_pixel[(uint32_t)at.y * texels->width + (uint32_t)at.x] : PL_NONE;
}

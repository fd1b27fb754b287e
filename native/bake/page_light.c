#include "bake/page_light.h"

#include "base/parallel.h"
#include "image/denoise.h"
#include "image/gutters.h"
#include "image/walls.h"

enum { GRAIN = 8192 };

#define SHADOW_TOLERANCE 4.0f
#define OCCLUSION_TOLERANCE 30.0f

static pl_shades new_shades(pl_job *job, pl_arena *arena, const pl_page_light *self)
{
    pl_shades shades = {PL_NEW(job, arena, rgba, self->texels->count), NULL};
    if (self->wish.flags & PL_WISH_BASIS)
        shades.basis = pl_allocate(job, arena, self->texels->count, sizeof *shades.basis);
    return shades;
}

bool pl_page_light_create(pl_job *job, pl_arena *arena, pl_page_light *self)
{
    uint32_t count = self->texels->count;
    bool is_sun_apart = self->wish.flags & PL_WISH_SUN_APART;
    self->gathered = new_shades(job, arena, self);
    self->direct = new_shades(job, arena, self);
    self->sun_visibility = is_sun_apart ? PL_NEW(job, arena, rgba, count) : NULL;
    self->sunlight = is_sun_apart ? PL_NEW(job, arena, float, count) : NULL;
    self->openness = self->wish.occlusion_radius > 0 ? PL_NEW(job, arena, rgba, count) : NULL;
    self->back_shares = PL_NEW(job, arena, float, count);
    self->surroundings = PL_NEW(job, arena, pl_surroundings, count);
    return pl_running(job);
}

static void *copy_of(pl_job *job, pl_arena *arena, const pl_page_light *self, const void *array, size_t size)
{
    return array ? pl_duplicate(job, arena, array, self->texels->count, size) : NULL;
}

bool pl_page_light_detach(pl_job *job, pl_arena *arena, pl_page_light *self)
{
    rgba **flats[] = {&self->gathered.flat, &self->direct.flat, &self->sun_visibility, &self->openness};
    for (uint32_t i = 0; i < sizeof flats / sizeof *flats; i++)
        *flats[i] = copy_of(job, arena, self, *flats[i], sizeof(rgba));
    self->surroundings = copy_of(job, arena, self, self->surroundings, sizeof(pl_surroundings));
    self->gathered.basis = copy_of(job, arena, self, self->gathered.basis, sizeof *self->gathered.basis);
    self->direct.basis = copy_of(job, arena, self, self->direct.basis, sizeof *self->direct.basis);
    return pl_running(job);
}

static void put_shade(pl_shades shades, uint32_t texel, const pl_shade *shade)
{
    shades.flat[texel] = shade->flat;
    for (uint32_t i = 0; i < PL_BASIS && shades.basis; i++)
        shades.basis[texel][i] = shade->basis[i];
}

static pl_shade shade_of(pl_shades shades, uint32_t texel)
{
    pl_shade shade = {.flat = shades.flat[texel]};
    for (uint32_t i = 0; i < PL_BASIS && shades.basis; i++)
        shade.basis[i] = shades.basis[texel][i];
    return shade;
}

/* Returns the share of the texel that has open surface. */
static float set_spots(const pl_page_light *self, const pl_texel *texel, uint32_t pattern, uint32_t receiver,
                       pl_tile *tile)
{
    const pl_scene *scene = &self->solver->scene;
    pl_place places[PL_TEXEL_PLACES];
    /* Beside a wall, only the first pattern's places are known to be open. */
    uint32_t open =
        pl_texel_places(self->texels, texel, tile->spot_count, texel->is_by_wall ? 0 : pattern, places) &
        texel->open;
    uint32_t count = 0;
    for (uint32_t i = 0; i < tile->spot_count; i++)
        if (open >> i & 1)
            places[count++] = places[i];
    if (!count)
        places[count++] = texel->place;
    uint32_t sides = pl_lit_sides(scene, texel->place.triangle);
    for (uint32_t s = 0, i = 0; s < tile->spot_count; s++, i = i + 1 < count ? i + 1 : 0) {
        pl_spot spot =
            pl_spot_at(scene, places[i], sides == PL_LIT_ON_BACK || (sides & PL_LIT_ON_BACK && (s + 1) & 2));
        spot.position = v3_step(spot.position, spot.facing, texel->raise);
        spot.bulge = pl_min(spot.bulge, 0.5f * texel->headroom);
        pl_tile_set(tile, receiver, s, spot);
        if (self->wish.flags & PL_WISH_BASIS)
            pl_tile_set_frame(tile, receiver, s, pl_frame_at(scene, places[i], spot.normal));
    }
    return (float)count / (float)tile->spot_count;
}

static void fill_tile(const pl_page_light *self, pl_run run, pl_tracer *tracer, pl_tile *tile)
{
    const pl_placed *members = self->texels->order + run.first;
    pl_place first = self->texels->texels[members->item].place;
    tracer->view = *pl_view_of(tracer->scene, first.triangle);
    tile->count = run.count;
    tile->spot_count = self->solver->quality.texel_spots;
    tile->seed = pl_place_seed(first);
    tile->coverage = 0;
    for (uint32_t r = 0; r < run.count; r++)
        tile->coverage +=
            set_spots(self, &self->texels->texels[members[r].item], 0, r, tile) / (float)run.count;
}

typedef struct tracing {
    const pl_page_light *page;
    const pl_placed *members;
} tracing;

static void respot(const void *context, uint32_t receiver, uint32_t pattern, pl_tile *tile)
{
    const tracing *self = context;
    set_spots(self->page, &self->page->texels->texels[self->members[receiver].item], pattern, receiver, tile);
}

void pl_page_light_trace(pl_job *job, const pl_page_light *self, pl_run tile, pl_tracer *tracer,
                         pl_receivers *workspace)
{
    const pl_placed *members = self->texels->order + tile.first;
    fill_tile(self, tile, tracer, &workspace->tile);
    workspace->respot = respot;
    workspace->context = &(tracing){self, members};
    pl_light_receivers(job, self->solver, &self->wish, tracer, workspace);
    for (uint32_t r = 0; r < tile.count; r++) {
        const pl_received *received = &workspace->received[r];
        uint32_t texel = members[r].item;
        put_shade(self->gathered, texel, &received->gathered);
        put_shade(self->direct, texel, &received->direct);
        self->surroundings[texel] = received->surroundings;
        self->back_shares[texel] = received->back_share;
        if (self->sun_visibility) {
            self->sun_visibility[texel] = received->sun_visibility;
            self->sunlight[texel] = received->sunlight;
        }
        if (self->openness)
            self->openness[texel] = received->openness;
    }
}

/* Each kind is filtered apart, so that sharp shadows and smooth bounces each get their due. */
bool pl_page_light_denoise(pl_job *job, const pl_page_light *self)
{
    const pl_texels *texels = self->texels;
    pl_arena arena = {0};
    const pl_texel_turns *turns = self->direct.basis ? pl_find_turns(job, &arena, texels, self->links) : NULL;
    pl_denoise_def kinds[] = {
        {self->gathered.flat, self->gathered.basis, turns, .surroundings = self->surroundings},
        {self->direct.flat, self->direct.basis, turns, .tolerance = SHADOW_TOLERANCE},
        {self->sun_visibility, .tolerance = SHADOW_TOLERANCE},
        {self->openness, .tolerance = OCCLUSION_TOLERANCE},
    };
    for (uint32_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (kinds[i].light)
            pl_denoise(job, texels, self->links, kinds[i]);
    pl_arena_free(&arena);
    return pl_running(job);
}

typedef struct painting {
    const pl_page_light *page;
    pl_image image;
} painting;

static void set_pixel(pl_image image, pl_map map, uint32_t pixel, rgba value, float most)
{
    if (image.maps[map])
        image.maps[map][pixel] = rgba_clamp(value, 0, most);
}

/* Leaves in `gathered` the light as nature has it, by which walls are judged. */
static void paint_texels(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const pl_page_light *self = ((const painting *)context)->page;
    pl_image image = ((const painting *)context)->image;
    for (uint32_t i = begin; i < end; i++) {
        pl_shade gathered = shade_of(self->gathered, i);
        pl_shade direct = shade_of(self->direct, i);
        rgba openness = self->openness ? self->openness[i] : rgba_grey(1);
        pl_shade sum = pl_finish_shade(&self->wish, &gathered, &direct, openness.r);
        uint32_t pixel = self->texels->texels[i].pixel;
        image.maps[PL_MAP_LIGHT][pixel] = sum.flat;
        for (uint32_t k = 0; k < PL_BASIS; k++)
            set_pixel(image, PL_MAP_BASIS_0 + k, pixel, sum.basis[k], PL_BRIGHTEST);
        set_pixel(image, PL_MAP_OCCLUSION, pixel, openness, 1);
        set_pixel(image, PL_MAP_DIRECT, pixel, direct.flat, PL_BRIGHTEST);
        rgba natural = rgba_add(gathered.flat, direct.flat);
        if (self->sun_visibility) {
            set_pixel(image, PL_MAP_SUN_VISIBILITY, pixel, self->sun_visibility[i], 1);
            natural = rgba_add(natural, rgba_grey(self->sunlight[i]));
        }
        self->gathered.flat[i] = rgba_clamp(natural, 0, PL_BRIGHTEST);
    }
}

bool pl_page_light_paint(pl_job *job, const pl_page_light *self, pl_image image)
{
    const pl_texels *texels = self->texels;
    painting work = {self, image};
    return pl_parallel_for(job, texels->count, GRAIN, paint_texels, &work) &&
           pl_mend_walls(job, texels, self->gathered.flat, self->back_shares, work.image) &&
           pl_fill_gutters(job, texels, work.image);
}

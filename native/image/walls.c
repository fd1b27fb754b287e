#include "image/walls.h"

#include "base/parallel.h"

/* Shares of a texel's rays that hit back faces: a room has fewer, the inside of a solid more. */
#define FEW_BACKS 0.25f
#define MOST_BACKS 0.75f
/* In texel widths. */
#define LOW_ROOF 0.5f
/* Shares of the light on a wall's other side. */
#define HALF_LIT 0.5f
#define DARK 0.1f
#define FAR_DARKER 0.02f
#define BLACK 0.002f
/* Texels within this factor of the darkest are taken to lie on its side. */
#define ALIKE 4.0f

typedef struct painting {
    const pl_texels *texels;
    const rgba *light;
    const float *back_shares;
    pl_image image;
    bool *has_room_light; /* for each texel: it took the light of a room */
} painting;

/* Back faces alone do not bury a texel, since a curtain has one. It must be dark as well, beside the
 * `outside`: quite black, unless back faces or a low roof surround it. Under a lid, any light is unseen. */
static bool is_buried(const painting *self, uint32_t index, float outside)
{
    const pl_texel *texel = &self->texels->texels[index];
    bool is_enclosed = self->back_shares[index] >= MOST_BACKS || texel->headroom < LOW_ROOF * texel->width;
    float darkness = is_enclosed ? DARK : self->back_shares[index] >= FEW_BACKS ? BLACK : -1;
    return texel->is_covered || rgba_brightness(self->light[index]) <= darkness * outside;
}

static bool is_in_a_room(const painting *self, uint32_t index)
{
    const pl_texel *texel = &self->texels->texels[index];
    return self->back_shares[index] < FEW_BACKS && texel->headroom > PL_ROOM_HEIGHT * texel->width;
}

/* A buried texel would draw a dark halo, so it takes the light from outside. A bright one would leak
 * into a far darker room, so it takes that room's. With several sides to choose from, the darkest wins. */
static rgba light_by_wall(const painting *self, pl_tracer *tracer, uint32_t index)
{
    const pl_texels *texels = self->texels;
    const pl_texel *texel = &texels->texels[index];
    uint32_t around[9];
    uint32_t count = 0;
    float brightest = 0;
    for (int32_t i = 0; i < 9; i++) {
        uint32_t other = i == 4 ? PL_NONE : pl_texel_beside(texels, texel, i % 3 - 1, i / 3 - 1);
        if (other != PL_NONE && texels->texels[other].is_by_wall) {
            around[count++] = other;
            brightest = pl_max(brightest, rgba_brightness(self->light[other]));
        }
    }
    bool buried = count > 0 && is_buried(self, index, brightest);
    float own = rgba_brightness(self->light[index]);
    /* Within a solid, it is a buried lamp that shines. */
    float far_darker = self->back_shares[index] >= MOST_BACKS ? HALF_LIT : FAR_DARKER;
    float darkest = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        float brightness = rgba_brightness(self->light[around[i]]);
        bool may_give = buried ? !is_buried(self, around[i], brightest)
                               : brightness < far_darker * own && is_in_a_room(self, around[i]);
        tracer->view = *pl_view_of(texels->scene, texel->place.triangle);
        if (may_give &&
            (texel->is_covered || pl_wall_parts_texels(tracer, texel, &texels->texels[around[i]])))
            darkest = pl_min(darkest, brightness);
        else
            around[i] = PL_NONE;
    }
    rgba sum = {0};
    float givers = 0;
    for (uint32_t i = 0; i < count; i++)
        if (around[i] != PL_NONE && rgba_brightness(self->light[around[i]]) <= ALIKE * darkest) {
            sum = rgba_add(sum, self->light[around[i]]);
            givers++;
            self->has_room_light[index] |= is_in_a_room(self, around[i]);
        }
    return givers > 0 ? rgba_scale(sum, 1 / givers) : self->light[index];
}

static void paint(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const painting *self = context;
    pl_tracer tracer = {.scene = self->texels->scene};
    for (uint32_t i = begin; i < end; i++) {
        rgba *pixel = &self->image.pixels[self->texels->texels[i].pixel];
        *pixel = light_by_wall(self, &tracer, i);
        pixel->a = 1;
    }
}

/* Look-ups go by the texels' centres, wherever their light was taken. */
static bool wall_parts_centres(const pl_texels *texels, const pl_texel *const pair[2])
{
    pl_texel centred[2] = {*pair[0], *pair[1]};
    for (uint32_t i = 0; i < 2; i++)
        pl_texel_move(texels->scene, &centred[i], pl_texel_centre(texels, pair[i]));
    pl_tracer tracer = {.scene = texels->scene, .view = *pl_view_of(texels->scene, pair[0]->place.triangle)};
    return pl_wall_parts_texels(&tracer, &centred[0], &centred[1]);
}

/* The corner of a room can reach between two texels outside it, and look-ups there read the next two as
 * well. `first` and the texel one step along x or y from it may be such a pair. */
static void shade_beyond_corner(const painting *self, const pl_texel *first, int32_t x, int32_t y)
{
    const pl_texels *texels = self->texels;
    uint32_t next = pl_texel_beside(texels, first, x, y);
    if (next == PL_NONE || !self->has_room_light[next])
        return;
    const pl_texel *pair[2] = {first, &texels->texels[next]};
    rgba *pixels = self->image.pixels;
    rgba shade = rgba_scale(rgba_add(pixels[pair[0]->pixel], pixels[pair[1]->pixel]), 0.5f);
    for (uint32_t i = 0; i < 4; i++) {
        int32_t side = i < 2 ? 1 : -1;
        uint32_t other = pl_texel_beside(texels, pair[i % 2], side * y, side * x);
        if (other == PL_NONE || self->has_room_light[other])
            continue;
        rgba *pixel = &pixels[texels->texels[other].pixel];
        if (rgba_brightness(shade) < FAR_DARKER * rgba_brightness(*pixel) && wall_parts_centres(texels, pair))
            *pixel = shade;
    }
}

bool pl_paint_texels(pl_job *job, const pl_texels *texels, const rgba *light, const float *back_shares,
                     pl_image image)
{
    pl_arena arena = {0};
    painting self = {texels, light, back_shares, image, PL_NEW(job, &arena, bool, texels->count)};
    bool is_painted = pl_parallel_for(job, texels->count, 4096, paint, &self);
    for (uint32_t i = 0; is_painted && i < texels->count; i++)
        if (self.has_room_light[i] && pl_running(job)) {
            shade_beyond_corner(&self, &texels->texels[i], 1, 0);
            shade_beyond_corner(&self, &texels->texels[i], 0, 1);
        }
    pl_arena_free(&arena);
    return pl_running(job);
}

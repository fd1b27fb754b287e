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

typedef struct mending {
    const pl_texels *texels;
    rgba *light;
    const float *back_shares;
    pl_image image;
    uint16_t
        *givers; /* for each texel: a bit for each of the three by three around it whose light it takes */
    bool *has_room_light; /* for each texel: it took the light of a room */
} mending;

/* Back faces alone do not bury a texel, since a curtain has one. It must be dark as well, beside the
 * `outside`: quite black, unless back faces or a low roof surround it. Under a lid, any light is unseen. */
static bool is_buried(const mending *self, uint32_t index, float outside)
{
    const pl_texel *texel = &self->texels->texels[index];
    bool is_enclosed = self->back_shares[index] >= MOST_BACKS || texel->headroom < LOW_ROOF * texel->width;
    float darkness = is_enclosed ? DARK : self->back_shares[index] >= FEW_BACKS ? BLACK : -1;
    return texel->is_covered || rgba_brightness(self->light[index]) <= darkness * outside;
}

static bool is_in_a_room(const mending *self, uint32_t index)
{
    const pl_texel *texel = &self->texels->texels[index];
    return self->back_shares[index] < FEW_BACKS && texel->headroom > PL_ROOM_HEIGHT * texel->width;
}

/* A buried texel would draw a dark halo, so it takes the light from outside. A bright one would leak
 * into a far darker room, so it takes that room's. With several sides to choose from, the darkest wins. */
static uint16_t choose_givers(const mending *self, pl_tracer *tracer, uint32_t index)
{
    const pl_texels *texels = self->texels;
    const pl_texel *texel = &texels->texels[index];
    uint32_t around[9];
    uint32_t bits[9];
    uint32_t count = 0;
    float brightest = 0;
    for (int32_t i = 0; i < 9; i++) {
        uint32_t other = i == 4 ? PL_NONE : pl_texel_beside(texels, texel, i % 3 - 1, i / 3 - 1);
        if (other != PL_NONE && texels->texels[other].is_by_wall) {
            bits[count] = 1u << i;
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
    uint32_t givers = 0;
    for (uint32_t i = 0; i < count; i++)
        if (around[i] != PL_NONE && rgba_brightness(self->light[around[i]]) <= ALIKE * darkest) {
            givers |= bits[i];
            self->has_room_light[index] |= is_in_a_room(self, around[i]);
        }
    return (uint16_t)givers;
}

static void choose(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const mending *self = context;
    pl_tracer tracer = {.scene = self->texels->scene};
    for (uint32_t i = begin; i < end; i++) {
        self->givers[i] = choose_givers(self, &tracer, i);
        bool is_valid =
            !self->givers[i] && !self->texels->texels[i].is_covered && self->back_shares[i] < MOST_BACKS;
        if (self->image.maps[PL_MAP_VALIDITY])
            self->image.maps[PL_MAP_VALIDITY][self->texels->texels[i].pixel] = rgba_grey(is_valid);
    }
}

/* `values` are by texel, or else by pixel. Givers may be takers too, so all are read before any is written.
 */
static void take_light(const mending *self, const uint32_t *takers, uint32_t count, rgba *taken, rgba *values,
                       bool by_texel)
{
    const pl_texels *texels = self->texels;
    for (uint32_t t = 0; t < count; t++) {
        rgba sum = {0};
        float givers = 0;
        for (uint32_t i = 0; i < 9; i++) {
            uint32_t pixel = texels->texels[takers[t]].pixel + (i / 3 - 1) * texels->width + i % 3 - 1;
            if (self->givers[takers[t]] >> i & 1) {
                sum = rgba_add(sum, values[by_texel ? texels->at_pixel[pixel] : pixel]);
                givers++;
            }
        }
        taken[t] = rgba_scale(sum, 1 / givers);
    }
    for (uint32_t t = 0; t < count; t++)
        values[by_texel ? takers[t] : texels->texels[takers[t]].pixel] = taken[t];
}

static bool give_light(pl_job *job, pl_arena *arena, const mending *self)
{
    uint32_t count = 0;
    uint32_t *takers = PL_NEW(job, arena, uint32_t, self->texels->count);
    for (uint32_t i = 0; takers && i < self->texels->count; i++)
        if (self->givers[i])
            takers[count++] = i;
    rgba *taken = PL_NEW(job, arena, rgba, count);
    if (!pl_running(job))
        return false;
    take_light(self, takers, count, taken, self->light, true);
    for (uint32_t map = 0; map < PL_MAP_VALIDITY; map++)
        if (self->image.maps[map])
            take_light(self, takers, count, taken, self->image.maps[map], false);
    return true;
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
static void shade_beyond_corner(const mending *self, uint32_t index, int32_t x, int32_t y)
{
    const pl_texels *texels = self->texels;
    const pl_texel *first = &texels->texels[index];
    uint32_t next = pl_texel_beside(texels, first, x, y);
    if (next == PL_NONE || !self->has_room_light[next])
        return;
    const pl_texel *pair[2] = {first, &texels->texels[next]};
    rgba shade = rgba_scale(rgba_add(self->light[index], self->light[next]), 0.5f);
    for (uint32_t i = 0; i < 4; i++) {
        int32_t side = i < 2 ? 1 : -1;
        uint32_t other = pl_texel_beside(texels, pair[i % 2], side * y, side * x);
        if (other == PL_NONE || self->has_room_light[other])
            continue;
        if (rgba_brightness(shade) >= FAR_DARKER * rgba_brightness(self->light[other]) ||
            !wall_parts_centres(texels, pair))
            continue;
        self->light[other] = shade;
        for (uint32_t map = 0; map < PL_MAP_VALIDITY; map++) {
            rgba *pixels = self->image.maps[map];
            if (pixels)
                pixels[texels->texels[other].pixel] =
                    rgba_scale(rgba_add(pixels[pair[0]->pixel], pixels[pair[1]->pixel]), 0.5f);
        }
    }
}

bool pl_mend_walls(pl_job *job, const pl_texels *texels, rgba *light, const float *back_shares,
                   pl_image image)
{
    pl_arena arena = {0};
    mending self = {texels,
                    light,
                    back_shares,
                    image,
                    PL_NEW(job, &arena, uint16_t, texels->count),
                    PL_NEW(job, &arena, bool, texels->count)};
    bool is_given =
        pl_parallel_for(job, texels->count, 4096, choose, &self) && give_light(job, &arena, &self);
    for (uint32_t i = 0; is_given && i < texels->count; i++)
        if (self.has_room_light[i] && pl_running(job)) {
            shade_beyond_corner(&self, i, 1, 0);
            shade_beyond_corner(&self, i, 0, 1);
        }
    pl_arena_free(&arena);
    return pl_running(job);
}

#include "light/network.h"

#include "base/parallel.h"
#include "base/random.h"
#include "light/guide.h"

enum { TILE_PATCHES = 64, SIZE_CLASSES = 5, FEWEST_LINKS = 4, TINT_ONE = 1023 };

/* Enough for SIZE_CLASSES. */
enum { HALVING_BITS = 3, HALVING_MASK = (1 << HALVING_BITS) - 1 };

/* The side of the widest tile, in patch widths. */
#define TILE_REACH 24.0f

typedef struct linking {
    const pl_scene *scene;
    pl_network *network;
    uint32_t whole_links;
    uint32_t *classes; /* for each patch: its view, and in the low bits how often its links are halved */
    uint32_t *hits;    /* by links from the front sides */
    pl_tile *tiles;    /* for each worker */
    pl_clusters runs;
    atomic_uint_least64_t rays;
} linking;

static uint32_t links_due(const linking *self, uint32_t patch)
{
    return pl_max_u32(self->whole_links >> (self->classes[patch] & HALVING_MASK), FEWEST_LINKS);
}

void pl_network_fill_tile(const pl_network *network, pl_run run, pl_tracer *tracer, pl_tile *tile)
{
    pl_place places[PL_SPOTS] = {0};
    tile->count = run.count;
    tile->spot_count = PL_SPOTS;
    tile->coverage = 1;
    for (uint32_t r = 0; r < run.count; r++) {
        uint32_t patch = network->order[run.first + r].item;
        uint32_t count = pl_patch_places(&network->patches, patch, places);
        for (uint32_t i = 0; i < count; i++) {
            pl_spot spot = pl_spot_at(tracer->scene, places[i], network->patches.patches[patch].on_back);
            /* A lifted shadow ray could start beyond a wall, and facets do not show in bounced light. */
            spot.bulge = 0;
            for (uint32_t s = i; s < PL_SPOTS; s += count)
                pl_tile_set(tile, r, s, spot);
        }
    }
    tile->seed = pl_place_seed(places[0]);
    tracer->view = *pl_view_of(tracer->scene, places[0].triangle);
}

static uint32_t pack_tint(vec3 tint)
{
    vec3 scaled = v3_step((vec3){0.5f, 0.5f, 0.5f}, tint, TINT_ONE);
    return (uint32_t)scaled.x | (uint32_t)scaled.y << 10 | (uint32_t)scaled.z << 20;
}

/* A hit that fits no patch lies in some crevice. The patch's own radiance stands in for it, which is of
 * about the right size and comes through no wall. */
static void add_link(pl_tracer *tracer, const pl_network *network, const pl_packet *packet, uint32_t lane,
                     uint32_t from)
{
    pl_ray ray;
    pl_lane_to_ray(packet, lane, &ray);
    pl_link link = {pl_sky_cell(ray.direction),
                    ray.distance < 0 ? 0 : pack_tint(v3_lane(&packet->tint, lane))};
    if (ray.triangle != PL_NONE) {
        uint32_t patch =
            pl_patch_choose(tracer, &network->patches, pl_patches_at_hit(&network->patches, &ray), &ray);
        link.source = PL_FIRST_PATCH + (patch == PL_NONE ? from : patch);
    }
    pl_patch_links *to = &network->links[from];
    to->links[to->count++] = link;
}

static void find_neighbours(pl_tracer *tracer, const pl_network *network, const pl_placed *placed)
{
    const pl_patches *patches = &network->patches;
    const pl_patch *patch = &patches->patches[placed->item];
    uint32_t kind = patches->table.kinds[patches->sheets[patch->sheet].places[0].triangle];
    uint32_t facing_axis = kind >> (PL_KIND_WAY_SHIFT + 1) & 3;
    float width = 1 / pl_cells_per_unit(&patches->table, kind);
    pl_patch_links *own = &network->links[placed->item];
    for (uint32_t way = 0; way < 4; way++)
        own->neighbours[way] = PL_NONE;
    /* A twin's anchor lies on its other side. */
    if (own->count <= FEWEST_LINKS || patch->is_twin)
        return;
    for (uint32_t way = 0; way < 4; way++) {
        uint32_t axis = (facing_axis + 1 + way / 2) % 3;
        vec3 step = {(float)(axis == 0), (float)(axis == 1), (float)(axis == 2)};
        step =
            v3_step(step, placed->normal,
                    -v3_at(placed->normal, axis) / pl_max(1 - pl_square(v3_at(placed->normal, axis)), 0.5f));
        uint64_t key =
            pl_sheet_key_at(&patches->table, kind, v3_step(placed->position, step, way % 2 ? -width : width));
        pl_candidates next =
            pl_patches_at(patches, kind & ~(uint32_t)PL_KIND_MIRRORED, key, patch->on_back, 0);
        for (uint32_t i = next.first; i < next.first + next.count && own->neighbours[way] == PL_NONE; i++)
            if (i != placed->item && !pl_wall_between(tracer, patch->anchor, patches->patches[i].anchor))
                own->neighbours[way] = i;
    }
}

static void link_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    linking *self = context;
    const pl_network *network = self->network;
    pl_tile *tile = &self->tiles[worker];
    pl_tracer tracer = {.scene = self->scene};
    for (const pl_run *run = self->runs.runs + begin; run < self->runs.runs + end; run++) {
        const pl_placed *members = network->order + run->first;
        pl_guide guide;
        pl_network_fill_tile(network, *run, &tracer, tile);
        pl_guide_begin(&guide, tile);
        uint32_t count = links_due(self, members->item);
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t first = 0; first < run->count; first += PL_LANES) {
                pl_guided rays;
                uint32_t packet = first / PL_LANES;
                /* An odd stride visits every spot, and unties spots from strata. */
                uint32_t spot = (i * 7 + packet) % PL_SPOTS;
                pl_guide_aim(&guide, &tile->spots[spot][packet], packet,
                             (pl_stratum){tile->seed, i / 2, count / 2, i % 2}, &rays);
                pl_trace_bounces(&tracer, &rays.packet);
                for (uint32_t r = first; r < pl_min_u32(first + PL_LANES, run->count); r++)
                    add_link(&tracer, network, &rays.packet, r - first, members[r].item);
            }
        for (uint32_t r = 0; r < run->count; r++)
            find_neighbours(&tracer, network, &members[r]);
    }
    atomic_fetch_add(&self->rays, tracer.rays);
}

/* A patch needs links in proportion to how much it is seen. For a front that is its area; most backs
 * are never seen, and the fronts' links tell which are. */
static void classify(const linking *self, uint32_t patch, pl_placed *placed)
{
    const pl_patches *patches = &self->network->patches;
    const pl_patch *own = &patches->patches[patch];
    const pl_sheet_places *sheet = &patches->sheets[own->sheet];
    pl_place places[PL_SPOTS];
    float share = sheet->area * (float)pl_patch_places(patches, patch, places) / (float)sheet->count;
    if (own->on_back && v3_largest(pl_material_of(self->scene, places[0].triangle)->translucency.factor) == 0)
        share = pl_min(share, (float)self->hits[patch] / (float)self->whole_links);
    uint32_t halvings = 0;
    while (halvings + 1 < SIZE_CLASSES && share * (float)(2 << halvings) < 1)
        halvings++;
    uint32_t kind = patches->table.kinds[places[0].triangle];
    self->classes[patch] = kind >> PL_KIND_VIEW_SHIFT << HALVING_BITS | halvings;
    pl_spot spot = pl_spot_at(self->scene, places[0], own->on_back);
    *placed = (pl_placed){.position = spot.position,
                          .item = patch,
                          .normal = spot.facing,
                          .normal_weight = TILE_REACH / pl_cells_per_unit(&patches->table, kind)};
}

/* Links the fronts or the backs, which go in `order` from `first` on. Returns how many there are. */
static uint32_t link_sides(pl_job *job, pl_arena *scratch, linking *self, bool backs, uint32_t first)
{
    pl_network *network = self->network;
    pl_placed *order = network->order + first;
    uint32_t count = 0;
    size_t link_count = 0;
    for (uint32_t p = 0; p < network->patches.count && pl_running(job); p++)
        if (network->patches.patches[p].on_back == backs) {
            classify(self, p, &order[count++]);
            link_count += links_due(self, p);
        }
    pl_link *links = PL_NEW(job, &network->arena, pl_link, link_count);
    if (!pl_running(job) || !pl_cluster(job, scratch, order, count, self->classes, TILE_PATCHES, &self->runs))
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        network->links[order[i].item].links = links;
        links += links_due(self, order[i].item);
    }
    for (uint32_t t = 0; t < self->runs.count; t++) {
        self->runs.runs[t].first += first;
        network->tiles.runs[network->tiles.count++] = self->runs.runs[t];
    }
    pl_job_span(job, backs ? 1 : 0.75f);
    pl_parallel_for(job, self->runs.count, 4, link_tiles, self);
    return count;
}

bool pl_network_build(pl_job *job, const pl_scene *scene, const float *widths, float usual_width,
                      uint32_t links, pl_network *network)
{
    *network = (pl_network){0};
    if (!pl_patches_build(job, &network->arena, scene, widths, usual_width, &network->patches,
                          &network->rays))
        return false;
    uint32_t count = network->patches.count;
    pl_arena scratch = {0};
    network->links = PL_NEW(job, &network->arena, pl_patch_links, count);
    network->order = PL_NEW(job, &network->arena, pl_placed, count);
    network->tiles.runs = PL_NEW(job, &network->arena, pl_run, count);
    linking self = {scene,
                    network,
                    links,
                    PL_NEW(job, &scratch, uint32_t, count),
                    PL_NEW(job, &scratch, uint32_t, count),
                    .tiles = PL_NEW(job, &scratch, pl_tile, job->threads)};
    uint32_t fronts = pl_running(job) ? link_sides(job, &scratch, &self, false, 0) : 0;
    for (uint32_t p = 0; p < count && pl_running(job); p++)
        for (uint32_t i = 0; i < network->links[p].count; i++)
            if (network->links[p].links[i].source >= PL_FIRST_PATCH)
                self.hits[network->links[p].links[i].source - PL_FIRST_PATCH]++;
    if (pl_running(job))
        link_sides(job, &scratch, &self, true, fronts);
    network->rays += self.rays;
    pl_arena_free(&scratch);
    return pl_running(job);
}

rgba pl_network_collect(const pl_network *network, uint32_t patch, const rgba *radiance)
{
    const uint32_t white = TINT_ONE | TINT_ONE << 10 | TINT_ONE << 20;
    pl_patch_links own = network->links[patch];
    rgba sum = {0};
    for (const pl_link *link = own.links; link < own.links + own.count; link++) {
        rgba light = radiance[link->source];
        if (link->tint != white) {
            vec3 tint = {(float)(link->tint & TINT_ONE), (float)(link->tint >> 10 & TINT_ONE),
                         (float)(link->tint >> 20)};
            light = rgba_mul(light, rgba_from(v3_scale(tint, 1.0f / TINT_ONE)));
        }
        sum = rgba_add(sum, light);
    }
    return rgba_scale(sum, 1 / (float)pl_max_u32(own.count, 1));
}

rgba pl_network_pool(const pl_network *network, uint32_t patch, const rgba *collected)
{
    const pl_patch_links *own = &network->links[patch];
    rgba sum = rgba_scale(collected[patch], (float)own->count);
    float total = (float)own->count;
    for (uint32_t way = 0; way < 4; way++)
        if (own->neighbours[way] != PL_NONE) {
            float weight = 0.5f * (float)pl_min_u32(network->links[own->neighbours[way]].count, own->count);
            sum = rgba_step(sum, collected[own->neighbours[way]], weight);
            total += weight;
        }
    return rgba_scale(sum, 1 / total);
}

/* Sites are too sparse to vouch for a whole triangle. So each one that may be sealed is tried at its
 * corners, along its edges and across its face, and a single point in doubt leaves it open. */
#include "bake/survey_sites.h"

#include "base/parallel.h"
#include "light/sampling.h"

enum {
    MOST_STEPS = 8,
    ENOUGH_SEALED_NODES = 3,
    MOST_ALONG_AN_EDGE = 32,
    SLIVER_RAYS_FOR_A_GLANCE = 12,
    SITES_OF_A_SMALL_ONE = 8,
    SITES_OF_A_LARGE_ONE = 64,
};

/* The very edge of a buried face often lies on the surface that buries it. */
static const float EDGE_WEIGHT = 0.01f;

typedef struct sealing {
    const pl_sites *sites;
    atomic_bool *is_seen;
    uint8_t *is_sealed;
} sealing;

/* Walks from surface to surface, until the sky, the nodes or the backs that it meets tell where it is. */
static bool stays_sealed(const pl_sites *sites, pl_place place, uint32_t seed)
{
    uint32_t side = 0;
    uint32_t backs = 0;
    uint32_t sealed_nodes = 0;
    for (uint32_t step = 0; step < MOST_STEPS; step++) {
        pl_spot spot = pl_side_spot(sites->scene, place, side);
        pl_sighting seen =
            pl_look(sites, spot.position, pl_sample_cosine(spot.facing, 1, pl_random2(seed, step)));
        uint32_t flags = seen.node == PL_NONE ? PL_SPACE_UNSURE : pl_node_flags(sites, seen.node);
        if (seen.glance.copy == PL_NONE || flags & PL_SPACE_OPEN)
            return false;
        backs += seen.glance.is_back;
        sealed_nodes += !flags;
        if (sealed_nodes >= (backs ? 1 : ENOUGH_SEALED_NODES))
            return true;
        place = seen.place;
        side = seen.side;
    }
    return sealed_nodes || 2 * backs >= MOST_STEPS;
}

/* Of the many walks from a large triangle, one may find a crack. There it takes two to open a point. */
static bool is_point_sealed(const pl_sites *sites, pl_place place)
{
    uint32_t seed = pl_place_seed(place);
    bool is_large = sites->firsts[place.triangle + 1] - sites->firsts[place.triangle] >= SITES_OF_A_LARGE_ONE;
    return stays_sealed(sites, place, seed) || (is_large && stays_sealed(sites, place, ~seed));
}

static bool is_triangle_sealed(const pl_sites *sites, uint32_t triangle)
{
    /* By its length too: only the middle of a sliver may show. */
    const vec3 *points = sites->scene->corners[triangle];
    float length = v3_length(v3_sub(points[1], points[0])) + v3_length(v3_sub(points[2], points[0]));
    float spacing = sqrtf(sites->records[pl_min_u32(sites->firsts[triangle], sites->count - 1)].area);
    uint32_t along_edge = (uint32_t)pl_clamp(1 + 2 * length / spacing, 2, MOST_ALONG_AN_EDGE);
    uint32_t inner = 3 * along_edge + sites->firsts[triangle + 1] - sites->firsts[triangle];
    for (uint32_t k = 0; k < inner; k++)
        if (!is_point_sealed(sites, (pl_place){triangle, pl_spread_in_triangle(triangle, k, inner)}))
            return false;
    const vec2 corners[3] = {
        {EDGE_WEIGHT, EDGE_WEIGHT}, {1 - 2 * EDGE_WEIGHT, EDGE_WEIGHT}, {EDGE_WEIGHT, 1 - 2 * EDGE_WEIGHT}};
    for (uint32_t k = 0; k < 3 * along_edge; k++) {
        uint32_t step = k / 3;
        vec2 edge = v2_sub(corners[(k + 1) % 3], corners[k % 3]);
        vec2 weights = v2_add(corners[k % 3], v2_scale(edge, (float)step / (float)along_edge));
        if (!is_point_sealed(sites, (pl_place){triangle, weights}))
            return false;
    }
    return true;
}

/* One with no site of its own goes by the sites before and after it, which spares most small ones. */
static bool may_be_sealed(const pl_sites *sites, uint32_t triangle)
{
    const pl_scene *scene = sites->scene;
    uint32_t both = PL_LIT_ON_FRONT | PL_LIT_ON_BACK;
    if ((scene->copies[scene->surfaces[triangle].copy].flags & both) == both ||
        scene->surfaces[triangle].area == 0 || pl_view_of(scene, triangle)->lod_level)
        return false;
    uint32_t first = sites->firsts[triangle];
    uint32_t end = sites->firsts[triangle + 1];
    if (first == end) {
        uint32_t copy = scene->surfaces[triangle].copy;
        first -= first > 0 && sites->records[first - 1].copy == copy;
        end += end < sites->count && sites->records[end].copy == copy;
    }
    for (uint32_t site = first; site < end; site++)
        if ((pl_node_flags(sites, 2 * site) | pl_node_flags(sites, 2 * site + 1)) & PL_SPACE_OPEN)
            return false;
    return first < end;
}

/* Open nodes look about once more, for what shows between the points that are tried. So many rays find
 * every crack, and therefore open only small triangles. */
static void look_for_slivers(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const sealing *self = context;
    const pl_sites *sites = self->sites;
    for (uint32_t node = begin; node < end; node++) {
        uint32_t surfaces_met = 0;
        for (uint32_t k = 0; k < PL_SITE_GLANCES; k++)
            surfaces_met += sites->records[node / 2].glances[node % 2][k].copy != PL_NONE;
        if (!(pl_node_flags(sites, node) & PL_SPACE_OPEN))
            continue;
        pl_spot spot = pl_side_spot(sites->scene, sites->places[node / 2], node % 2);
        for (uint32_t k = 0; k < SLIVER_RAYS_FOR_A_GLANCE * surfaces_met; k++) {
            vec3 direction = pl_sample_cosine(spot.facing, 1, pl_even2(pl_hash(~node), k));
            uint32_t met = pl_first_solid(sites->scene, spot.position, direction, INFINITY).triangle;
            if (met != PL_NONE && sites->firsts[met + 1] - sites->firsts[met] <= SITES_OF_A_SMALL_ONE)
                atomic_store_explicit(&self->is_seen[met], true, memory_order_relaxed);
        }
    }
}

static void seal(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const sealing *self = context;
    for (uint32_t t = begin; t < end; t++)
        self->is_sealed[t] =
            !self->is_seen[t] && may_be_sealed(self->sites, t) && is_triangle_sealed(self->sites, t);
}

bool pl_find_sealed(pl_job *job, const pl_sites *sites, atomic_bool *is_seen, uint8_t *is_sealed)
{
    sealing self = {sites, is_seen, is_sealed};
    pl_job_span(job, 0.8f);
    if (!pl_parallel_for(job, 2 * sites->count, 256, look_for_slivers, &self))
        return false;
    pl_job_span(job, 1);
    return pl_parallel_for(job, sites->scene->triangle_count, 256, seal, &self);
}

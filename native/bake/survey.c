#include "bake/survey.h"

#include "bake/survey_sites.h"
#include "bake/survey_spaces.h"
#include "base/parallel.h"
#include "light/sampling.h"

enum { LEAST_GLANCES_OF_A_ROOM = 64 };

/* A room may have a curtain or a flipped wall. The gap under a floor is half backs. */
static const double MOST_BACKS_OF_A_ROOM = 1 / 3.0;
/* Of the mean distance between walls, 4 volume / area: a cube 2.7 units wide. */
static const double LEAST_ROOMY_DISTANCE = 1.8;

/* What a glance leaves for the later stages. */
typedef struct trail {
    uint32_t node, triangle; /* either may be PL_NONE */
} trail;

typedef struct space {
    double distance; /* summed over the glances */
    uint32_t glances, backs, held_copies, flags;
} space;

typedef struct surveyor {
    pl_job *job;
    pl_survey *survey;
    pl_sites sites;
    trail (*trails)[PL_SITE_GLANCES];        /* for each node */
    uint32_t (*lamp_nodes)[PL_LAMP_GLANCES]; /* for each lamp */
    uint32_t *sets;                          /* of the nodes, and then the sky */
    space *spaces;                           /* at the root of each set */
} surveyor;

static void look_from_sites(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const surveyor *self = context;
    const pl_sites *sites = &self->sites;
    for (uint32_t node = begin; node < end; node++) {
        pl_spot spot = pl_side_spot(sites->scene, sites->places[node / 2], node % 2);
        for (uint32_t k = 0; k < PL_SITE_GLANCES; k++) {
            pl_sighting seen =
                pl_look(sites, spot.position, pl_sample_cosine(spot.facing, 1, pl_even2(pl_hash(node), k)));
            sites->records[node / 2].glances[node % 2][k] = seen.glance;
            self->trails[node][k] =
                (trail){seen.glance.copy == PL_NONE ? 2 * sites->count : seen.node, seen.place.triangle};
        }
    }
}

/* From the lamp's surface, which may stand out of whatever hides its centre. */
static pl_sighting look_from_lamp(const pl_sites *sites, const pl_lamp *lamp, uint32_t index)
{
    float versine;
    vec3 direction = pl_sample_cone(lamp->forward, 1 - lamp->cone, pl_even2(1, index), &versine);
    vec3 origin = v3_step(lamp->position, direction, lamp->radius);
    if (lamp->area > 0) {
        vec2 across = pl_sample_disc(pl_random2(1, index));
        origin = v3_step(v3_step(lamp->position, lamp->edges[0], across.x), lamp->edges[1], across.y);
        /* Clear of a ceiling that it lies on. */
        origin = v3_step(origin, lamp->forward, 1e-5f * (lamp->radius + v3_largest(v3_abs(origin))));
    }
    bool is_traceable = v3_finite(origin) && v3_finite(direction) && v3_largest(v3_abs(origin)) < PL_FARTHEST;
    return is_traceable ? pl_look(sites, origin, direction)
                        : (pl_sighting){.glance = {.copy = PL_NONE}, .node = PL_NONE};
}

static void look_from_lamps(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const surveyor *self = context;
    for (uint32_t index = begin; index < end; index++) {
        pl_lamp lamp;
        bool is_traced = pl_lamp_from_def(self->sites.scene, &self->survey->lamps[index], &lamp) &&
                         !pl_lamp_is_distant(&lamp) && !(lamp.flags & PL_LAMP_SHADOWLESS);
        for (uint32_t k = 0; k < PL_LAMP_GLANCES; k++) {
            pl_sighting seen = {.glance = {.copy = PL_NONE}, .node = PL_NONE};
            if (is_traced)
                seen = look_from_lamp(&self->sites, &lamp, k);
            self->survey->lamp_sights[index].glances[k] = seen.glance;
            self->lamp_nodes[index][k] = seen.node;
        }
    }
}

static space *space_of(const surveyor *self, uint32_t node)
{
    return &self->spaces[pl_root(self->sets, node)];
}

static bool join_spaces(surveyor *self, pl_scratch *memory)
{
    uint32_t nodes = 2 * self->sites.count;
    pl_sightline *lines = PL_TAKE(memory, pl_sightline, (size_t)nodes * PL_SITE_GLANCES);
    float *back_shares = PL_TAKE(memory, float, nodes + 1);
    if (!pl_running(self->job))
        return false;
    uint32_t count = 0;
    for (uint32_t node = 0; node < nodes; node++)
        for (uint32_t k = 0; k < PL_SITE_GLANCES; k++) {
            if (self->sites.records[node / 2].glances[node % 2][k].is_back)
                back_shares[node] += 1.0f / PL_SITE_GLANCES;
            if (self->trails[node][k].node != PL_NONE)
                lines[count++] = (pl_sightline){{node, self->trails[node][k].node}};
        }
    self->sets = pl_find_spaces(memory, lines, count, back_shares, nodes + 1);
    return self->sets != NULL;
}

static void measure_spaces(const surveyor *self)
{
    const pl_sites *sites = &self->sites;
    for (uint32_t node = 0; node < 2 * sites->count; node++) {
        space *own = space_of(self, node);
        for (uint32_t k = 0; k < PL_SITE_GLANCES; k++) {
            pl_glance glance = sites->records[node / 2].glances[node % 2][k];
            own->glances++;
            own->backs += glance.is_back;
            own->distance += glance.distance;
        }
    }
}

static void find_light(const surveyor *self)
{
    const pl_sites *sites = &self->sites;
    space_of(self, 2 * sites->count)->flags |= PL_SPACE_SKY;
    for (uint32_t site = 0; site < sites->count; site++)
        if (v3_largest(pl_material_of(sites->scene, sites->places[site].triangle)->emission.factor) > 0)
            space_of(self, 2 * site)->flags |= PL_SPACE_LIT;
    for (uint32_t lamp = 0; lamp < self->survey->lamp_count; lamp++)
        for (uint32_t k = 0; k < PL_LAMP_GLANCES; k++)
            if (self->lamp_nodes[lamp][k] != PL_NONE)
                space_of(self, self->lamp_nodes[lamp][k])->flags |= PL_SPACE_LIT;
}

/* A space holds a copy that has most of its sites there, and that sees more of others than of itself. */
static void find_holder(const surveyor *self, uint32_t copy)
{
    const pl_sites *sites = &self->sites;
    uint32_t first = sites->firsts[sites->scene->first_triangles[copy]];
    uint32_t end = sites->firsts[sites->scene->first_triangles[copy + 1]];
    space *holder = NULL;
    uint32_t lead = 0; /* Boyer and Moore's majority vote */
    uint32_t own_glances = 0;
    for (uint32_t site = first; site < end; site++) {
        holder = lead ? holder : space_of(self, 2 * site);
        lead = holder == space_of(self, 2 * site) ? lead + 1 : lead - 1;
        for (uint32_t k = 0; k < PL_SITE_GLANCES; k++)
            own_glances += sites->records[site].glances[0][k].copy == copy;
    }
    uint32_t held = 0;
    for (uint32_t site = first; site < end; site++)
        held += holder == space_of(self, 2 * site);
    if (holder && 2 * held > end - first && 2 * own_glances < PL_SITE_GLANCES * (end - first))
        holder->held_copies++;
}

static uint32_t flags_of(const space *own, uint32_t copy_count)
{
    bool is_roomy = own->distance >= LEAST_ROOMY_DISTANCE * own->glances;
    bool holds_the_level = own->held_copies > 1 && 2 * own->held_copies >= copy_count;
    uint32_t bounded = own->glances < LEAST_GLANCES_OF_A_ROOM ? PL_SPACE_UNSURE : PL_SPACE_ROOM;
    return own->flags | ((own->held_copies && is_roomy) || holds_the_level ? PL_SPACE_FURNISHED : 0) |
           (own->backs <= MOST_BACKS_OF_A_ROOM * own->glances ? bounded : 0);
}

static void name_spaces(const surveyor *self, atomic_bool *is_seen)
{
    const pl_sites *sites = &self->sites;
    for (uint32_t copy = 0; copy < sites->scene->copy_count; copy++)
        find_holder(self, copy);
    for (uint32_t node = 0; node < 2 * sites->count; node++) {
        uint32_t flags = flags_of(space_of(self, node), sites->scene->copy_count);
        sites->records[node / 2].spaces[node % 2] = pl_root(self->sets, node);
        sites->records[node / 2].space_flags[node % 2] = flags;
        for (uint32_t k = 0; flags & PL_SPACE_OPEN && k < PL_SITE_GLANCES; k++)
            if (self->trails[node][k].triangle != PL_NONE)
                is_seen[self->trails[node][k].triangle] = true;
    }
}

static bool run(surveyor *self, const pl_scene *scene, pl_scratch *memory)
{
    pl_job *job = self->job;
    pl_survey *survey = self->survey;
    pl_job_span(job, 0.1f);
    if (!pl_spread_sites(job, &memory->overflow, scene, survey->sites, survey->site_count, &self->sites))
        return false;
    survey->site_count = self->sites.count;
    uint32_t nodes = 2 * self->sites.count;
    self->trails = pl_scratch_take(memory, nodes, sizeof *self->trails);
    self->lamp_nodes = pl_scratch_take(memory, survey->lamp_count, sizeof *self->lamp_nodes);
    self->spaces = PL_TAKE(memory, space, nodes + 1);
    atomic_bool *is_seen = PL_TAKE(memory, atomic_bool, scene->triangle_count);
    if (!pl_parallel_for(job, survey->lamp_count, 16, look_from_lamps, self))
        return false;
    pl_job_span(job, 0.4f);
    if (!pl_parallel_for(job, nodes, 256, look_from_sites, self) || !join_spaces(self, memory))
        return false;
    measure_spaces(self);
    find_light(self);
    name_spaces(self, is_seen);
    return !survey->is_sealed || pl_find_sealed(job, &self->sites, is_seen, survey->is_sealed);
}

bool pl_survey_scene(pl_job *job, const pl_scene *scene, pl_survey *survey)
{
    if (survey->site_count > PL_MAX_TRIANGLES)
        return pl_fail(job, PL_BAD_INPUT, "a survey has at most %d sites", PL_MAX_TRIANGLES);
    pl_scratch memory = {.job = job};
    bool is_done = run(&(surveyor){.job = job, .survey = survey}, scene, &memory);
    pl_scratch_end(&memory);
    return is_done;
}

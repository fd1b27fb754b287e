#include "atlas/pieces.h"

/* A chart's bounds lie on texel centres, so it reads no texel beyond them; the inset allows for rounding. */
static const float INSET = 1.0f / 64;
/* A span that only just exceeds a whole number of texels is squeezed into it. */
static const float MOST_SQUEEZE = 0.3f;
static const float NEEDLE_ASPECT = 1e-3f;

typedef struct cutter {
    const pl_arrange_def *def;
    const pl_mesh_rules *rules;
    vec2 *uvs;
    pl_groups charts;
    bool *starts_piece; /* for each of charts.members */
    pl_pieces *out;
} cutter;

static uint32_t end_of_face(const cutter *self, const uint32_t *triangles, uint32_t begin, uint32_t count)
{
    uint32_t end = begin + 1;
    while (end < count && self->def->faces[triangles[end]] == self->def->faces[triangles[begin]])
        end++;
    return end;
}

static float along(vec2 point, bool is_upright)
{
    return is_upright ? point.y : point.x;
}

/* Moves the faces whose middles lie before a line to the front, in order. Returns their triangles' count. */
static uint32_t part_faces(const cutter *self, uint32_t *triangles, uint32_t count, uint32_t *spare,
                           bool is_upright, float line)
{
    uint32_t before = 0, after = 0;
    for (uint32_t begin = 0, end; begin < count; begin = end) {
        end = end_of_face(self, triangles, begin, count);
        pl_rect rect = pl_rect_of_triangles(self->def->uvs, triangles + begin, end - begin);
        bool is_before = along(v2_add(rect.low, rect.high), is_upright) < 2 * line;
        for (uint32_t i = begin; i < end; i++)
            *(is_before ? &triangles[before++] : &spare[after++]) = triangles[i];
    }
    memcpy(triangles + before, spare, after * sizeof *spare);
    return before;
}

/* `longest` is the longest side that a piece may have. */
static void split(const cutter *self, uint32_t *triangles, uint32_t count, uint32_t *spare, float longest,
                  uint32_t depth)
{
    self->starts_piece[triangles - self->charts.members] = true;
    pl_rect rect = pl_rect_of_triangles(self->def->uvs, triangles, count);
    float extent = pl_rect_extent(rect);
    if (extent <= longest || end_of_face(self, triangles, 0, count) == count)
        return;
    bool is_upright = pl_rect_size(rect).y > pl_rect_size(rect).x;
    /* Faces stick out beyond the line, so the pieces are planned a little short. */
    float shares = pl_clamp(ceilf(extent / (0.95f * longest)), 2, 1024);
    float line = along(rect.low, is_upright) + extent * floorf(shares / 2) / shares;
    uint32_t before = depth < 48 ? part_faces(self, triangles, count, spare, is_upright, line) : 0;
    if (before == 0 || before == count) {
        before = end_of_face(self, triangles, 0, count);
        while (before < count / 2 && end_of_face(self, triangles, before, count) < count)
            before = end_of_face(self, triangles, before, count);
    }
    split(self, triangles, before, spare, longest, depth + 1);
    split(self, triangles + before, count - before, spare, longest, depth + 1);
}

static void split_chart(void *context, pl_scratch *scratch, uint32_t chart)
{
    const cutter *self = context;
    uint32_t mesh = self->def->charts[chart].mesh, count = pl_group_size(&self->charts, chart);
    uint32_t *spare = PL_TAKE(scratch, uint32_t, count);
    float longest =
        (float)(self->rules[mesh].limit - self->rules[mesh].padding) / self->def->densities[chart];
    if (spare && count)
        split(self, pl_group_members(&self->charts, chart), count, spare,
              self->def->is_kept[mesh] ? INFINITY : longest, 0);
}

static void snap_piece(void *context, pl_scratch *scratch, uint32_t index)
{
    const cutter *self = context;
    pl_piece *piece = &self->out->pieces[index];
    uint32_t mesh = self->def->charts[piece->chart].mesh;
    pl_mesh_rules rules = self->rules[mesh];
    pl_rect rect = pl_rect_of_triangles(self->def->uvs, piece->triangles, piece->count);
    uint32_t size[2];
    float scales[2];
    piece->density_share = 1;
    for (uint32_t axis = 0; axis < 2; axis++) {
        float length = along(pl_rect_size(rect), axis), longest = (float)(rules.limit - rules.padding);
        float wanted = length * self->def->densities[piece->chart];
        float span = pl_clamp(ceilf(self->def->is_kept[mesh] ? wanted : wanted - MOST_SQUEEZE), 1, longest);
        piece->density_share = pl_min(longest / wanted, piece->density_share);
        size[axis] = (uint32_t)span + rules.padding;
        /* Across a needle, the UVs are mostly rounding errors, which must not be blown up to a texel. */
        float least_length =
            pl_min(NEEDLE_ASPECT * pl_rect_extent(rect), 1 / self->def->densities[piece->chart]);
        scales[axis] = (span - 2 * INSET) / pl_max(pl_max(length, least_length), 1e-30f);
    }
    for (uint32_t i = 0; i < piece->count; i++)
        for (uint32_t corner = 3 * piece->triangles[i]; corner < 3 * piece->triangles[i] + 3; corner++) {
            vec2 uv = v2_sub(self->def->uvs[corner], rect.low);
            self->uvs[corner] = (vec2){INSET + uv.x * scales[0], INSET + uv.y * scales[1]};
        }
    piece->stamp = pl_make_stamp(scratch, &piece->memory, self->uvs, piece->triangles, piece->count, size,
                                 rules.padding);
}

bool pl_make_pieces(pl_scratch *memory, const pl_arrange_def *def, const pl_mesh_rules *rules, vec2 *uvs,
                    pl_pieces *pieces)
{
    cutter self = {.def = def, .rules = rules, .uvs = uvs, .out = pieces};
    self.charts = pl_group(memory, def->chart_of_triangles, def->triangle_count, def->chart_count);
    self.starts_piece = PL_TAKE(memory, bool, def->triangle_count);
    if (!pl_for_each(memory->job, def->chart_count, split_chart, &self))
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < def->triangle_count; i++)
        count += self.starts_piece[i];
    pieces->pieces = PL_TAKE(memory, pl_piece, count);
    if (!pieces->pieces)
        return false;
    for (uint32_t i = 0; i < def->triangle_count; i++) {
        const uint32_t *triangle = &self.charts.members[i];
        if (self.starts_piece[i])
            pieces->pieces[pieces->count++] =
                (pl_piece){.chart = def->chart_of_triangles[*triangle], .triangles = triangle};
        pieces->pieces[pieces->count - 1].count++;
    }
    return pl_for_each(memory->job, count, snap_piece, &self);
}

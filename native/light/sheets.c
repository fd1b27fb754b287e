#include "light/sheets.h"

#include "base/parallel.h"

/* Grid 4 has the usual width. */
enum { FINER_GRIDS = 4, MOST_PIECES = 1 << 30 };

#define FARTHEST_CELL 0x1p30f

/* In doublings: a width takes the next coarser grid once it is this near. Less than a half, to favour detail.
 */
#define ROUNDING_UP 0.35f

/* The part of one triangle in one cell. */
typedef struct piece {
    pl_cell cell;
    uint32_t sheet;
} piece;

typedef struct finding {
    pl_job *job;
    const pl_scene *scene;
    const float *widths;
    float usual_width;
    pl_sheet_table *table;
    uint32_t *firsts; /* of each triangle's pieces, and one more */
    piece *pieces;    /* NULL while they are counted */
} finding;

static uint32_t kind_of(const finding *self, uint32_t triangle)
{
    const pl_surface *surface = &self->scene->surfaces[triangle];
    const vec3 *corners = self->scene->corners[triangle];
    /* Unequal weights keep a wall at exactly 45 degrees in one piece. */
    vec3 lean = v3_multiply(v3_abs(surface->facing), (vec3){1, 1.013f, 1.027f});
    uint32_t axis = v3_largest(lean) == lean.x ? 0 : v3_largest(lean) == lean.y ? 1 : 2;
    uint32_t way = 2 * axis + (v3_at(surface->facing, axis) < 0);
    float doublings = floorf(log2f(self->widths[triangle] / self->usual_width) + ROUNDING_UP);
    uint32_t grid = (uint32_t)pl_clamp(doublings + FINER_GRIDS, 0, PL_GRIDS - 1);
    vec3 winding = v3_cross(v3_sub(corners[1], corners[0]), v3_sub(corners[2], corners[0]));
    return (v3_dot(winding, surface->facing) < 0 ? PL_KIND_MIRRORED : 0) |
           (pl_side_is_shut(self->scene, triangle, false) ? PL_KIND_SHUT_FRONT : 0) |
           (pl_side_is_shut(self->scene, triangle, true) ? PL_KIND_SHUT_BACK : 0) | way << PL_KIND_WAY_SHIFT |
           grid << PL_KIND_GRID_SHIFT | self->scene->copies[surface->copy].view << PL_KIND_VIEW_SHIFT;
}

void pl_triangle_in_grid(const pl_scene *scene, const pl_sheet_table *table, uint32_t triangle,
                         vec3 corners[3])
{
    float cells_per_unit = pl_cells_per_unit(table, table->kinds[triangle]);
    for (uint32_t k = 0; k < 3; k++)
        corners[k] = pl_in_grid(scene->corners[triangle][k], cells_per_unit);
}

typedef struct cursor {
    piece *pieces;
    uint32_t count;
} cursor;

static void add_pieces(void *context, pl_cell first, uint32_t count)
{
    cursor *self = context;
    for (uint32_t i = 0; self->pieces && i < count; i++)
        self->pieces[self->count + i].cell = (pl_cell){first.x + (int32_t)i, first.y, first.z};
    self->count = pl_min_u32(self->count + count, MOST_PIECES);
}

static void cut_triangles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const finding *self = context;
    pl_box grid = {{-FARTHEST_CELL, -FARTHEST_CELL, -FARTHEST_CELL},
                   {FARTHEST_CELL, FARTHEST_CELL, FARTHEST_CELL}};
    uint32_t seen = (PL_STOPS_BOUNCE | PL_FILTERS_BOUNCE) * PL_EVERY_TIER;
    for (uint32_t t = begin; t < end && pl_running(self->job); t++) {
        if (!(self->scene->surfaces[t].mask & seen))
            continue;
        if (!self->pieces)
            self->table->kinds[t] = kind_of(self, t);
        vec3 corners[3];
        pl_triangle_in_grid(self->scene, self->table, t, corners);
        cursor at = {self->pieces ? self->pieces + self->firsts[t] : NULL, 0};
        pl_cells_of_triangle(corners, grid, add_pieces, &at);
        if (!self->pieces)
            self->firsts[t + 1] = at.count;
    }
}

bool pl_sheet_table_create(pl_job *job, pl_arena *arena, pl_sheet_table *table, uint32_t keys)
{
    table->slot_shift = 60;
    while (UINT64_MAX >> table->slot_shift < keys + keys / 2)
        table->slot_shift--;
    table->slots = PL_NEW(job, arena, pl_sheet_slot, (size_t)(UINT64_MAX >> table->slot_shift) + 1);
    return table->slots != NULL;
}

/* Numbers the sheets as they first appear, which keeps neighbours near each other in memory. */
static void number_sheets(const finding *self, pl_sheet_table *table, pl_sheets *sheets)
{
    for (uint32_t t = 0; t < self->scene->triangle_count && pl_running(self->job); t++)
        for (piece *each = self->pieces + self->firsts[t]; each < self->pieces + self->firsts[t + 1];
             each++) {
            uint64_t key = pl_sheet_key(each->cell, table->kinds[t]);
            pl_sheet_slot *slot = pl_sheet_slot_of(table, key);
            if (!slot->key)
                *slot = (pl_sheet_slot){.key = key, .first = sheets->count++};
            each->sheet = slot->first;
        }
}

/* Lists each sheet's triangles, and enters it in a table that is no larger than it must be. */
static void list_sheets(const finding *self, pl_sheets *sheets)
{
    uint32_t triangle_count = self->scene->triangle_count;
    for (uint32_t i = 0; i < self->firsts[triangle_count]; i++)
        sheets->sheets[self->pieces[i].sheet].triangles.count++;
    for (uint32_t s = 0, first = 0; s < sheets->count; s++) {
        pl_run *run = &sheets->sheets[s].triangles;
        first += run->count;
        *run = (pl_run){first - run->count, 0};
    }
    for (uint32_t t = 0; t < triangle_count && pl_running(self->job); t++)
        for (const piece *each = self->pieces + self->firsts[t]; each < self->pieces + self->firsts[t + 1];
             each++) {
            pl_sheet *sheet = &sheets->sheets[each->sheet];
            if (!sheet->triangles.count) {
                uint64_t key = pl_sheet_key(each->cell, self->table->kinds[t]);
                pl_sheet_slot *slot = pl_sheet_slot_of(self->table, key);
                slot->key = key;
                sheet->cell = each->cell;
                sheet->slot = (uint32_t)(slot - self->table->slots);
            }
            sheets->triangles[sheet->triangles.first + sheet->triangles.count++] = t;
        }
}

bool pl_sheets_find(pl_job *job, pl_arena *arena, pl_arena *scratch, const pl_scene *scene,
                    const float *widths, float usual_width, pl_sheet_table *table, pl_sheets *sheets)
{
    *sheets = (pl_sheets){0};
    table->kinds = PL_NEW(job, arena, uint32_t, scene->triangle_count);
    for (uint32_t grid = 0; grid < PL_GRIDS; grid++)
        table->cells_per_unit[grid] = ldexpf(1 / usual_width, FINER_GRIDS - (int)grid);
    finding self = {job,         scene, widths,
                    usual_width, table, PL_NEW(job, scratch, uint32_t, scene->triangle_count + 1),
                    NULL};
    if (!pl_parallel_for(job, scene->triangle_count, 1024, cut_triangles, &self))
        return false;
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        self.firsts[t + 1] = pl_min_u32(self.firsts[t + 1] + self.firsts[t], MOST_PIECES);
    uint32_t piece_count = self.firsts[scene->triangle_count];
    if (piece_count == MOST_PIECES)
        return pl_fail(job, PL_NO_MEMORY, "the surfaces make over %d pieces of patches", MOST_PIECES);

    self.pieces = PL_NEW(job, scratch, piece, piece_count);
    sheets->triangles = PL_NEW(job, scratch, uint32_t, piece_count);
    pl_sheet_table roomy = *table;
    if (!pl_parallel_for(job, scene->triangle_count, 1024, cut_triangles, &self) ||
        !pl_sheet_table_create(job, scratch, &roomy, piece_count))
        return false;
    number_sheets(&self, &roomy, sheets);
    sheets->sheets = PL_NEW(job, scratch, pl_sheet, sheets->count);
    if (!pl_sheet_table_create(job, arena, table, sheets->count) || !pl_running(job))
        return false;
    list_sheets(&self, sheets);
    return pl_running(job);
}

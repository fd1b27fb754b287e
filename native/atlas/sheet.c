#include "atlas/sheet.h"

void pl_find_nodes(pl_sheet *sheet)
{
    uint32_t corner_count = 3 * sheet->count;
    memcpy(sheet->nodes, sheet->heads, corner_count * sizeof *sheet->nodes);
    for (uint32_t edge = 0; edge < corner_count; edge++)
        if (sheet->twins[edge] != PL_NO_INDEX)
            pl_unite(sheet->nodes, edge, pl_next_corner(sheet->twins[edge]));
    sheet->node_count = pl_label_sets(sheet->nodes, corner_count);
}

bool pl_make_sheet(pl_scratch *scratch, const pl_surface *surface, const uint32_t *triangles, uint32_t count,
                   uint32_t *slots, pl_sheet *sheet)
{
    *sheet = (pl_sheet){.count = count};
    sheet->shapes = PL_TAKE(scratch, vec2, (size_t)3 * count);
    sheet->heights = PL_TAKE(scratch, float, count);
    sheet->heads = PL_TAKE(scratch, uint32_t, (size_t)3 * count);
    sheet->twins = PL_TAKE(scratch, uint32_t, (size_t)3 * count);
    sheet->nodes = PL_TAKE(scratch, uint32_t, (size_t)3 * count);
    sheet->uvs = PL_TAKE(scratch, vec2, (size_t)3 * count);
    sheet->turns = PL_TAKE(scratch, vec2, count);
    if (!pl_running(scratch->job))
        return false;
    for (uint32_t i = 0; i < count; i++)
        slots[triangles[i]] = i;

    double area = 0;
    for (uint32_t i = 0; i < count; i++) {
        sheet->heights[i] = pl_triangle_shape(surface, triangles[i], &sheet->shapes[(size_t)3 * i]);
        area += surface->areas[triangles[i]];
        for (uint32_t k = 0; k < 3; k++) {
            uint32_t edge = 3 * triangles[i] + k;
            uint32_t head = surface->loop_heads[edge], twin = surface->twins[edge];
            /* A slot is stale unless it points back at its triangle. */
            uint32_t slot = pl_edge_joins(surface, edge) ? slots[twin / 3] : PL_NO_INDEX;
            bool is_inside = slot < count && triangles[slot] == twin / 3;
            sheet->twins[3 * i + k] = is_inside ? 3 * slot + twin % 3 : PL_NO_INDEX;
            sheet->heads[3 * i + k] = 3 * slots[head / 3] + head % 3;
        }
    }
    sheet->area = (float)area;
    pl_find_nodes(sheet);
    return true;
}

/* Lays the triangle across `edge` against it. */
static void lay_beside(pl_sheet *sheet, uint32_t edge, vec2 *places)
{
    uint32_t twin = sheet->twins[edge], triangle = twin / 3;
    vec2 along = pl_turned(pl_turn_to(pl_sheet_edge(sheet, edge)), sheet->turns[edge / 3]);
    vec2 turn = pl_turned_back(v2_scale(along, -1), pl_turn_to(pl_sheet_edge(sheet, twin)));
    sheet->turns[triangle] = turn = pl_turn_to(turn);
    vec2 start = places[pl_next_corner(edge)];
    for (uint32_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++)
        places[corner] = v2_add(start, pl_turned(v2_sub(sheet->shapes[corner], sheet->shapes[twin]), turn));
}

bool pl_unfold(const pl_scratch *outer, pl_sheet *sheet, vec2 *places)
{
    pl_scratch scratch = pl_scratch_within(outer);
    uint32_t *queue = PL_TAKE(&scratch, uint32_t, sheet->count);
    bool *is_laid = PL_TAKE(&scratch, bool, sheet->count);
    uint32_t laid = 0;
    if (queue && is_laid) {
        is_laid[0] = true;
        laid = 1;
        sheet->turns[0] = (vec2){1, 0};
        memcpy(places, sheet->shapes, 3 * sizeof *places);
    }
    for (uint32_t i = 0; i < laid; i++)
        for (uint32_t edge = 3 * queue[i]; edge < 3 * queue[i] + 3; edge++) {
            uint32_t twin = sheet->twins[edge];
            sheet->uvs[sheet->nodes[edge]] = places[edge];
            if (twin == PL_NO_INDEX || is_laid[twin / 3])
                continue;
            is_laid[twin / 3] = true;
            queue[laid++] = twin / 3;
            lay_beside(sheet, edge, places);
        }
    pl_scratch_end(&scratch);
    return laid == sheet->count;
}

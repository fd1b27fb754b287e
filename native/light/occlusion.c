#include "light/occlusion.h"

#include "light/guide.h"

void pl_find_occlusion(pl_tracer *tracer, const pl_tile *tile, float radius, uint32_t rays,
                       float halves[2][PL_TILE_SIZE])
{
    pl_guide even;
    pl_guide_begin(&even, tile);
    for (uint32_t r = 0; r < PL_TILE_SIZE; r++)
        halves[0][r] = halves[1][r] = 1;
    for (uint32_t sample = 0; sample < 2 * rays; sample++) {
        pl_stratum stratum = {~tile->seed, sample / 2, rays, sample % 2};
        for (uint32_t packet = 0; packet < pl_packets_of(tile); packet++) {
            pl_guided guided;
            pl_guide_aim(&even, pl_spots_for(tile, packet, stratum.half, stratum.index), packet, stratum,
                         &guided);
            bool is_aimed[PL_LANES];
            for (uint32_t lane = 0; lane < PL_LANES; lane++) {
                is_aimed[lane] = guided.packet.distance[lane] >= 0;
                guided.packet.distance[lane] = pl_min(guided.packet.distance[lane], radius);
            }
            pl_trace_shadows(tracer, &guided.packet, 0);
            for (uint32_t lane = 0; lane < PL_LANES; lane++)
                if (is_aimed[lane])
                    halves[stratum.half][packet * PL_LANES + lane] -=
                        (1 - v3_brightness(v3_lane(&guided.packet.tint, lane))) / (float)rays;
        }
    }
}

/* Bakes one page of the lightmap. */
#pragma once

#include "bake/page_light.h"

typedef enum pl_page_stage {
    PL_STAGE_TEXELS,
    PL_STAGE_TRACE,
    PL_STAGE_DENOISE,
    PL_STAGE_SEAMS,
    PL_PAGE_STAGES
} pl_page_stage;

typedef struct pl_page_report {
    double seconds[PL_PAGE_STAGES];
    uint64_t rays;
    uint32_t texels;
} pl_page_report;

/* Fills `pages[page]`, which starts zeroed, with irradiance / pi. The pages before it are finished. */
bool pl_bake_page(pl_job *job, const pl_solver *solver, const pl_wish *wish, pl_atlas atlas,
                  const pl_image *pages, uint32_t page, pl_page_report *report);

/* What a few rays tell about a scene before it is laid out.
 *
 * Sites are spread over the surfaces. Two sides of sites that see each other lie in one space, so a
 * space never reaches through a wall. core/faults.py reads the scene's faults from the sites. */
#pragma once

#include "light/lamp.h"

enum { PL_SITE_GLANCES = 4, PL_LAMP_GLANCES = 32 };

/* What is known of a space. One with none of these is sealed away. */
enum {
    PL_SPACE_SKY = 1,
    PL_SPACE_LIT = 2,       /* by a lamp or an emitter */
    PL_SPACE_FURNISHED = 4, /* it holds whole objects, with room to spare */
    PL_SPACE_ROOM = 8,      /* its walls face into it */
    PL_SPACE_OPEN = 15,
    PL_SPACE_UNSURE = 16, /* too few sites to tell a nook from a cavity */
};

/* The records below are mirrored by core/survey.py. */

/* Where one ray ended. */
typedef struct pl_glance {
    uint32_t copy;    /* PL_NONE: the sky */
    uint32_t is_back; /* it met a side that takes no light */
    float distance;
} pl_glance;

/* Side 0 is one that takes light. */
typedef struct pl_site {
    uint32_t copy;
    uint32_t twin; /* a copy that lies here too, facing the same way, or PL_NONE */
    float area;    /* that it stands for */
    uint32_t spaces[2], space_flags[2];
    pl_glance glances[2][PL_SITE_GLANCES];
} pl_site;

typedef struct pl_lamp_sight {
    pl_glance glances[PL_LAMP_GLANCES];
} pl_lamp_sight;

/* The caller owns the arrays. */
typedef struct pl_survey {
    const pl_lamp_def *lamps;
    pl_lamp_sight *lamp_sights; /* all sky for a sun, and for a lamp that nothing shadows */
    uint32_t lamp_count;
    pl_site *sites;
    uint32_t site_count; /* before: the most to use. After: those used */
    uint8_t *is_sealed;  /* for each triangle, zeroed; NULL skips that work */
} pl_survey;

bool pl_survey_scene(pl_job *job, const pl_scene *scene, pl_survey *survey);

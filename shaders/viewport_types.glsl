/* The viewport's uniform blocks. viewport/renderer.py and viewport/materials.py fill them. */

struct ViewSetup {
    mat4 clip_from_world;
    vec4 eye;    /* its place if w is 1, and the direction towards it if w is 0 */
    vec4 to_sun; /* w is 1 if pages and vertices keep the sun apart */
    vec4 sun;
    ivec4 style; /* mode, detail, highlight, whether the maps that the mode reads are there */
};

/* A colour is offset + gains * texel. The w of an offset is the texel's cut-off, or negative. */
struct SurfaceSetup {
    mat4 gains[4];
    vec4 offsets[4];
    ivec4 is_smooth;
    vec4 detail_u;
    vec4 detail_v;
    vec4 normal_map; /* strength, the sign of green, the NORMALS_ kind, whether there are MI maps */
    vec4 gloss;      /* specular, metallic */
};

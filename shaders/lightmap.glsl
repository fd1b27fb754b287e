/* Flat lightmaps. Plain GLSL with no declarations of its own, so that any renderer can include it. */

/* `placement` is the receiver's scale in xy and its offset in zw. */
vec2 prelight_page_uv(vec2 lightmap_uv, vec4 placement)
{
    return lightmap_uv * placement.xy + placement.zw;
}

/* A page holds irradiance / pi, so a diffuse surface needs no further factor. */
vec3 prelight_diffuse_radiance(vec3 albedo, sampler2D page, vec2 page_uv)
{
    return albedo * texture(page, page_uv).rgb;
}

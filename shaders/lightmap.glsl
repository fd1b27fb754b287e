/* Flat lightmaps. Plain GLSL with no declarations of its own, so that any renderer can include it. */

/* `placement` is the receiver's scale in xy and its offset in zw. */
vec2 prelight_page_uv(vec2 lightmap_uv, vec4 placement)
{
    return lightmap_uv * placement.xy + placement.zw;
}

/* Baked light is irradiance / pi, so a diffuse surface needs no further factor. */
vec3 prelight_diffuse_radiance(vec3 albedo, vec3 light)
{
    return albedo * light;
}

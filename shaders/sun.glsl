/* The sun, where a bake keeps it apart. `sun` is its irradiance / pi on a surface that faces it, times the
 * baked visibility. Directions have length 1 and point away from the surface. */

/* What to add to the baked light. */
vec3 prelight_sun_light(vec3 sun, vec3 to_sun, vec3 normal)
{
    return sun * max(dot(normal, to_sun), 0.0);
}

/* For a surface that takes the mean of its two sides, such as a leaf. */
vec3 prelight_sun_light_both_sides(vec3 sun, vec3 to_sun, vec3 normal)
{
    return sun * (0.5 * abs(dot(normal, to_sun)));
}

/* Schlick's term, rising to `grazing`. No real surface reflects under 2% head on, so less stands for a
 * surface that is matte at every angle. */
vec3 prelight_fresnel(vec3 specular, float cosine, float grazing)
{
    float limit = min(50.0 * max(specular.r, max(specular.g, specular.b)), 1.0) * grazing;
    return mix(specular, max(specular, vec3(limit)), pow(clamp(1.0 - cosine, 1e-6, 1.0), 5.0));
}

/* The radiance of a GGX highlight, with correlated Smith shadowing and Schlick's Fresnel term, as in glTF.
 * `specular` is the reflectance head on. The pi in `sun` cancels the one in the distribution. */
vec3 prelight_sun_highlight(vec3 sun, vec3 to_sun, vec3 normal, vec3 to_eye, vec3 specular, float roughness)
{
    float lit = max(dot(normal, to_sun), 0.0);
    float seen = max(dot(normal, to_eye), 1e-4);
    vec3 between = to_sun + to_eye;
    between /= max(length(between), 1e-6);

    /* The real sun is no point, so no highlight is smaller than this. */
    float width = max(roughness * roughness, 0.005);
    float width2 = width * width;
    vec3 off = cross(normal, between);
    float spread = mix(dot(off, off), 1.0, width2);
    float facets = width2 / (spread * spread);
    float hidden = lit * sqrt(mix(seen * seen, 1.0, width2)) + seen * sqrt(mix(lit * lit, 1.0, width2));

    return sun * prelight_fresnel(specular, dot(to_eye, between), 1.0) * (facets * 0.5 / hidden * lit);
}

/* How much of a reflection probe's light a surface mirrors. Rough ones gain less at grazing angles. */
vec3 prelight_mirrored_share(vec3 normal, vec3 to_eye, vec3 specular, float roughness)
{
    return prelight_fresnel(specular, dot(normal, to_eye), 1.0 - roughness);
}

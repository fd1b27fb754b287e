/* Fine relief: normal maps, and the MI maps that hold a relief's own shadows and bounces. */

/* A normal map's colour as a normal in the tangent frame, as Blender's Normal Map node reads it.
 * `green` is 1 for OpenGL and -1 for DirectX. */
vec3 prelight_tangent_normal(vec3 colour, float strength, float green)
{
    vec3 stored = colour * 2.0 - vec3(1.0);
    float up = mix(1.0, stored.z, min(strength, 1.0));
    return normalize(vec3(stored.x * strength, stored.y * strength * green, up));
}

/* Directional light with MI. `weights` is the RGB of the weights map. */
vec3 prelight_relief_light(vec3 weights, vec3 basis0, vec3 basis1, vec3 basis2)
{
    return weights.x * basis0 + weights.y * basis1 + weights.z * basis2;
}

/* A flat lightmap, or a probe, with MI: the sum of the weights is the light under an even sky. */
vec3 prelight_relief_flat_light(vec3 weights, vec3 light)
{
    return (weights.x + weights.y + weights.z) * light;
}

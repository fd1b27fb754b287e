/* A material's textures, as viewport/materials.py binds them. */

vec3 material_colour(sampler2D image, int slot)
{
    /* Not every version of Blender lets a texture repeat, or choose its filter. */
    vec2 uv = fract(texture_uvs.xy);
    if (surface.is_smooth[slot] == 0) {
        vec2 size = vec2(textureSize(image, 0));
        uv = (floor(uv * size) + 0.5) / size;
    }
    vec4 texel = textureGrad(image, uv, dFdx(texture_uvs.xy), dFdy(texture_uvs.xy));
    vec4 offset = surface.offsets[slot];
    if (offset.w >= 0.0) {
        texel = step(vec4(offset.w), texel);
    }
    return max(offset.rgb + (surface.gains[slot] * texel).rgb, vec3(0.0));
}

vec3 material_tint()
{
    return min(material_colour(transmit, 2), vec3(1.0));
}

bool is_nearly_opaque(vec3 tint)
{
    return max(tint.r, max(tint.g, tint.b)) < 0.5;
}

/* Python cannot give a texture mips. So the smaller levels lie in a column beside the full one. */
vec3 pyramid_level(ivec2 full, int level)
{
    ivec2 corner = level == 0 ? ivec2(0) : ivec2(full.x, full.y - (full.y >> (level - 1)));
    vec2 size = vec2(full >> level);
    vec2 inside = clamp(fract(texture_uvs.zw) * size, vec2(0.5), size - 0.5);
    return textureLod(normal_map, (vec2(corner) + inside) / vec2(textureSize(normal_map, 0)), 0.0).rgb;
}

vec3 pyramid_colour()
{
    ivec2 full = textureSize(normal_map, 0);
    full.x -= full.x / 3;
    vec2 place = texture_uvs.zw * vec2(full);
    float last = floor(log2(float(min(full.x, full.y))));
    float level = clamp(log2(max(length(dFdx(place)), length(dFdy(place))) + 1e-6), 0.0, last);
    return mix(pyramid_level(full, int(level)), pyramid_level(full, int(ceil(level))), fract(level));
}

/* In the tangent frame. */
vec3 material_normal()
{
    int kind = int(surface.normal_map.z);
    if (kind == NORMALS_NONE || setup.style.y == DETAIL_FLAT) {
        return vec3(0.0, 0.0, 1.0);
    }
    vec3 stored = kind == NORMALS_PYRAMID ? pyramid_colour() : texture(normal_map, texture_uvs.zw).rgb;
    if (kind == NORMALS_BENT) {
        return normalize(stored);
    }
    return prelight_tangent_normal(stored, surface.normal_map.x, surface.normal_map.y);
}

/* Shades a surface in each of the view's modes. */

struct Baked {
    vec3 flat_light;
    vec3 basis0;
    vec3 basis1;
    vec3 basis2;
    bool is_directional;
    float sun_visibility; /* 0 where the light holds the sun already */
    vec3 rim;
};

/* A grey that shows a shape, for what has no light of the kind that is on view. */
vec3 clay(vec3 normal)
{
    return vec3(0.2 + 0.1 * dot(normal, vec3(0.3, -0.4, 0.85)));
}

#if defined(WITH_FIELD)
PrelightProbe field_probe()
{
    PrelightProbe probe;
    probe.red_low = red_low;
    probe.red_high = red_high;
    probe.green_low = green_low;
    probe.green_high = green_high;
    probe.blue_low = blue_low;
    probe.blue_high = blue_high;
    probe.ninth = ninth_and_sun.rgb;
    probe.sun = ninth_and_sun.w;
    return probe;
}
#endif

#if defined(WITH_FIELD) || defined(WITH_HEMISPHERES)
vec3 probe_light(vec3 normal)
{
#if defined(WITH_HEMISPHERES)
    return prelight_hemisphere_light(hemispheres, look_up_point, normal);
#elif defined(WITH_CUBES)
    return prelight_cube_light(cubes, look_up_point, normal);
#else
    return prelight_probe_light(field_probe(), normal);
#endif
}
#endif

Baked read_baked(vec3 normal, vec3 to_eye)
{
    Baked baked;
    baked.is_directional = false;
    baked.sun_visibility = 0.0;
    baked.rim = vec3(0.0);
#if defined(BY_LIGHTMAP)
    vec4 texel = texture(page, page_uv);
    baked.flat_light = texel.rgb;
    baked.sun_visibility = texel.a * setup.to_sun.w;
    baked.is_directional = setup.style.w != 0;
    baked.basis0 = texture(map0, page_uv).rgb;
    baked.basis1 = texture(map1, page_uv).rgb;
    baked.basis2 = texture(map2, page_uv).rgb;
#elif defined(BY_VERTEX)
    baked.flat_light = (corner0.rgb + corner1 + corner2) / 3.0;
    baked.sun_visibility = corner0.a * setup.to_sun.w;
    baked.is_directional = true;
    baked.basis0 = corner0.rgb;
    baked.basis1 = corner1;
    baked.basis2 = corner2;
#elif defined(WITH_FIELD) || defined(WITH_HEMISPHERES)
    baked.flat_light = probe_light(normal);
#if defined(WITH_FIELD)
    baked.rim = traits.z * prelight_rim_light(field_probe(), normal, to_eye);
    baked.sun_visibility = ninth_and_sun.w;
#endif
#else
    baked.flat_light = clay(normal);
#endif
    if (!baked.is_directional) {
        baked.basis0 = baked.basis1 = baked.basis2 = baked.flat_light;
    }
    return baked;
}

vec3 detailed_light(Baked baked, vec3 tangent_normal)
{
    if (setup.style.y == DETAIL_RELIEF && surface.normal_map.w != 0.0) {
        vec3 weights = texture(relief_weights, texture_uvs.zw).rgb;
        return prelight_relief_light(weights, baked.basis0, baked.basis1, baked.basis2);
    }
    if (setup.style.y == DETAIL_FLAT) {
        return baked.flat_light;
    }
    return prelight_basis_light(tangent_normal, baked.basis0, baked.basis1, baked.basis2);
}

/* traits.y is the side that takes light: 1 for the front, -1 for the back and 0 for both. */
vec3 sun_light(Baked baked, vec3 normal)
{
    vec3 sun = setup.sun.rgb * baked.sun_visibility;
    return traits.y == 0.0 ? prelight_sun_light_both_sides(sun, setup.to_sun.xyz, normal)
                           : prelight_sun_light(sun, setup.to_sun.xyz, normal);
}

vec3 lit_radiance(Baked baked, vec3 light, vec3 normal, vec3 to_eye)
{
    vec3 colour = material_colour(albedo, 0);
    vec3 radiance = prelight_diffuse_radiance(colour, light);
    if (setup.style.z != 0) {
        vec3 specular = mix(vec3(surface.gloss.x), colour, surface.gloss.y);
        float rough = min(material_colour(roughness, 3).r, 1.0);
        vec3 seen = traits.y == 0.0 && dot(normal, to_eye) < 0.0 ? -normal : normal;
#if defined(WITH_REFLECTIONS)
        /* The colour is the whole reflectance, so what is mirrored is taken from the diffuse share. */
        vec3 mirrored = prelight_mirrored_share(seen, to_eye, specular, rough);
        radiance = prelight_diffuse_radiance(max(colour - mirrored, vec3(0.0)), light);
        radiance += mirrored * prelight_reflection(reflections, world_position, reflect(-to_eye, seen), rough);
#endif
        vec3 sun = setup.sun.rgb * baked.sun_visibility;
        radiance += prelight_sun_highlight(sun, setup.to_sun.xyz, seen, to_eye, specular, rough);
    }
    return radiance + baked.rim;
}

#if defined(BY_LIGHTMAP)
/* 1 and 0 by turns, filtered over the pixel so that it fades to grey and does not shimmer. */
float checker(vec2 place)
{
    vec2 width = max(fwidth(place), vec2(1e-4));
    vec2 wave = abs(fract((place - 0.5 * width) * 0.5) - 0.5) - abs(fract((place + 0.5 * width) * 0.5) - 0.5);
    wave *= 2.0 / width;
    return 0.5 + 0.5 * wave.x * wave.y;
}

/* The modes that only lightmaps have. One that has a map of its own finds it in map0. */
vec3 page_mode(Baked baked, vec3 normal)
{
    int mode = setup.style.x;
    vec2 texels = page_uv * vec2(textureSize(page, 0));
    if (mode == MODE_CHECKER) {
        vec3 tint = mix(vec3(0.55, 0.8, 1.3), vec3(1.3, 1.15, 0.9), checker(texels / 8.0));
        return clay(normal) * tint * mix(0.6, 2.0, checker(texels));
    }
    if (mode == MODE_MIPS) {
        float level = log2(max(max(length(dFdx(texels)), length(dFdy(texels))), 1.0));
        return 2.0 * clay(normal) * prelight_level_colour(level);
    }
    if (setup.style.w == 0) {
        return clay(normal);
    }
    if (mode == MODE_INVALID) {
        float validity = texelFetch(map0, min(ivec2(texels), textureSize(map0, 0) - 1), 0).r;
        return mix(vec3(1.0, 0.0, 0.05), clay(normal), validity);
    }
    if (mode == MODE_INDIRECT) {
        return max(baked.flat_light - baked.basis0, vec3(0.0));
    }
    return mode == MODE_DIRECT ? baked.basis0 + sun_light(baked, normal) : baked.basis0;
}
#endif

vec3 shade()
{
    int mode = setup.style.x;
    mat3 frame = prelight_tangent_frame(world_normal, world_tangent);
    frame[2] *= traits.y < 0.0 ? -1.0 : 1.0;
    vec3 tangent_normal = material_normal();
    vec3 normal = frame * tangent_normal;
    vec3 to_eye = normalize(setup.eye.xyz - world_position * setup.eye.w);
    Baked baked = read_baked(normal, to_eye);

    if (mode == MODE_LIT || mode == MODE_LIGHT) {
        vec3 light = detailed_light(baked, tangent_normal) + sun_light(baked, normal);
        return mode == MODE_LIT ? lit_radiance(baked, light, normal, to_eye) : light;
    }
    if (mode == MODE_SUN) {
        return vec3(baked.sun_visibility);
    }
    if (mode >= MODE_BASIS0 && mode <= MODE_BASIS2) {
        return mode == MODE_BASIS0 ? baked.basis0 : (mode == MODE_BASIS1 ? baked.basis1 : baked.basis2);
    }
#if defined(BY_LIGHTMAP)
    return page_mode(baked, frame[2]);
#else
    return clay(frame[2]);
#endif
}

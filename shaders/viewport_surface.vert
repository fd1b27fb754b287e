/* viewport/geometry.py and viewport/actors.py lay out the two tables that this reads. */

/* Three entries hold the rows of an affine transform. */
mat4 transform_at(sampler2D entries, int first)
{
    return transpose(mat4(prelight_entry(entries, first), prelight_entry(entries, first + 1),
                          prelight_entry(entries, first + 2), vec4(0.0, 0.0, 0.0, 1.0)));
}

void main()
{
    int copy = (int(rows.x) + gl_InstanceID) * COPY_TEXELS;
#if defined(GAME)
    copy += int(first_copy) * COPY_TEXELS;
#endif
    vec4 about = prelight_entry(copies, copy + 4);
    vec4 numbers = prelight_entry(copies, copy + 5);
    int actor = int(about.x) * ACTOR_TEXELS;
    vec4 state = prelight_entry(actors, actor + 3);

    mat4 moved = transform_at(actors, actor);
    mat4 world_from_object = moved * transform_at(copies, copy);
    mat3 axes = mat3(world_from_object[0].xyz, world_from_object[1].xyz, world_from_object[2].xyz);
    vec4 placed = world_from_object * vec4(position, 1.0);
#if defined(GAME)
    skin_place = position * vec3(length(axes[0]), length(axes[1]), length(axes[2]));
    skin_normal = normal;
#endif
#if defined(GAME_FUR)
    placed.xyz += game_lift(prelight_world_normal(axes, normal));
#endif
    gl_Position = state.x == about.y ? setup.clip_from_world * placed : vec4(0.0, 0.0, 2.0, 1.0);
#if defined(BY_NOTHING)
    /* Two programs need not round alike, so the depth that is drawn ahead lies a little behind. */
    gl_Position.z += layer == LAYER_DEPTH ? 2e-6 * gl_Position.w : 0.0;
#endif

    world_position = placed.xyz;
    world_normal = prelight_world_normal(axes, normal);
    world_tangent = prelight_world_tangent(axes, tangent);
    texture_uvs.xy = uvs.xy;
    vec3 detail_uv = vec3(uvs.zw, 1.0);
    texture_uvs.zw = vec2(dot(surface.detail_u.xyz, detail_uv), dot(surface.detail_v.xyz, detail_uv));
    traits = vec4(float(int(state.y) | int(about.z)), about.w, state.w, 0.0);

#if defined(BY_LIGHTMAP)
    page_uv = prelight_page_uv(lightmap_uv, prelight_entry(copies, copy + 3));
#elif defined(BY_VERTEX)
    int row = 3 * (int(numbers.x) * TABLE_WIDTH + int(numbers.y) + int(rows.y));
    corner0 = prelight_entry(vertex_light, row);
    corner1 = prelight_entry(vertex_light, row + 1).rgb;
    corner2 = prelight_entry(vertex_light, row + 2).rgb;
#elif defined(BY_PROBES)
    vec4 bounds = prelight_entry(copies, copy + 3);
    vec4 middle = moved * vec4(bounds.xy, mix(bounds.z, bounds.w, state.z), 1.0);
    look_up_point = state.z < 0.0 ? placed.xyz : middle.xyz;
#if defined(WITH_FIELD)
    PrelightProbe probe = prelight_probe_at(field, look_up_point);
    red_low = probe.red_low;
    red_high = probe.red_high;
    green_low = probe.green_low;
    green_high = probe.green_high;
    blue_low = probe.blue_low;
    blue_high = probe.blue_high;
    ninth_and_sun = vec4(probe.ninth, probe.sun);
#endif
#endif
}

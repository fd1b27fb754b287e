/* Light for things that move. Each kind of data is one RGBA32F table, laid out as docs/probes.md says.
 * Positions and directions are in Blender's world, and directions have length 1. */

vec4 prelight_entry(sampler2D entries, int index)
{
    return texelFetch(entries, ivec2(index & 4095, index >> 12), 0);
}

/* The point in the frame of the box at `first`; `halves` is half its size. */
struct PrelightInBox {
    vec3 place;
    vec3 halves;
    mat3 axes;
};

PrelightInBox prelight_in_box(sampler2D entries, int first, vec3 position)
{
    vec4 x = prelight_entry(entries, first + 1);
    vec4 y = prelight_entry(entries, first + 2);
    vec4 z = prelight_entry(entries, first + 3);
    PrelightInBox box;
    box.axes = mat3(x.xyz, y.xyz, z.xyz);
    box.halves = vec3(x.w, y.w, z.w);
    box.place = (position - prelight_entry(entries, first).xyz) * box.axes;
    return box;
}

/* Nine harmonics for each colour, and the sun's visibility. */
struct PrelightProbe {
    vec4 red_low;
    vec4 red_high;
    vec4 green_low;
    vec4 green_high;
    vec4 blue_low;
    vec4 blue_high;
    vec3 ninth;
    float sun;
};

vec4 prelight_field_blend(sampler2D field, ivec4 low, ivec4 high, vec4 low_weights, vec4 high_weights,
                          int offset)
{
    return mat4(prelight_entry(field, low.x + offset), prelight_entry(field, low.y + offset),
                prelight_entry(field, low.z + offset), prelight_entry(field, low.w + offset)) *
               low_weights +
           mat4(prelight_entry(field, high.x + offset), prelight_entry(field, high.y + offset),
                prelight_entry(field, high.z + offset), prelight_entry(field, high.w + offset)) *
               high_weights;
}

vec3 prelight_field_nearest(sampler2D field, vec3 position)
{
    vec3 shortest = vec3(1e18);
    int count = int(prelight_entry(field, 2).x);
    for (int i = 0; i < count; i++) {
        PrelightInBox box = prelight_in_box(field, 3 + 4 * i, position);
        vec3 way = box.axes * (clamp(box.place, -box.halves, box.halves) - box.place);
        shortest = dot(way, way) < dot(shortest, shortest) ? way : shortest;
    }
    return position + shortest;
}

/* The light field at a point. Call it once for a character, or for each vertex or pixel. */
PrelightProbe prelight_probe_at(sampler2D field, vec3 position)
{
    vec4 root = prelight_entry(field, 0);
    ivec4 starts = ivec4(prelight_entry(field, 1));
    vec3 p = clamp((prelight_field_nearest(field, position) - root.xyz) / root.w, vec3(0.0), vec3(1.0));
    ivec2 node = ivec2(prelight_entry(field, starts.x).xy);
    for (int depth = 0; depth < 96 && node.x >= -1; depth++) {
        int child = 0;
        if (node.x == -1) {
            vec3 side = step(vec3(0.5), p);
            p = 2.0 * p - side;
            child = int(dot(side, vec3(4.0, 2.0, 1.0)));
        } else {
            child = dot(prelight_entry(field, starts.y + node.x), vec4(p, 1.0)) >= 0.0 ? 1 : 0;
        }
        node = ivec2(prelight_entry(field, starts.x + node.y + child).xy);
    }
    ivec4 low = ivec4(starts.w) + 7 * ivec4(prelight_entry(field, starts.z + 2 * node.y));
    ivec4 high = ivec4(starts.w) + 7 * ivec4(prelight_entry(field, starts.z + 2 * node.y + 1));
    vec4 across = vec4(1.0 - p.y, 1.0 - p.y, p.y, p.y) * vec4(1.0 - p.z, p.z, 1.0 - p.z, p.z);
    vec4 low_weights = across * (1.0 - p.x);
    vec4 high_weights = across * p.x;
    PrelightProbe probe;
    probe.red_low = prelight_field_blend(field, low, high, low_weights, high_weights, 0);
    probe.red_high = prelight_field_blend(field, low, high, low_weights, high_weights, 1);
    probe.green_low = prelight_field_blend(field, low, high, low_weights, high_weights, 2);
    probe.green_high = prelight_field_blend(field, low, high, low_weights, high_weights, 3);
    probe.blue_low = prelight_field_blend(field, low, high, low_weights, high_weights, 4);
    probe.blue_high = prelight_field_blend(field, low, high, low_weights, high_weights, 5);
    vec4 last = prelight_field_blend(field, low, high, low_weights, high_weights, 6);
    probe.ninth = last.rgb;
    probe.sun = last.a;
    return probe;
}

/* Irradiance / pi from everything but the sun's direct light. */
vec3 prelight_probe_light(PrelightProbe probe, vec3 n)
{
    vec4 low = vec4(0.2820948, 0.4886025 * n.yzx);
    vec4 high = vec4(1.0925484 * n.x * n.y, 1.0925484 * n.y * n.z, 0.3153916 * (3.0 * n.z * n.z - 1.0),
                     1.0925484 * n.x * n.z);
    vec3 light = vec3(dot(probe.red_low, low) + dot(probe.red_high, high),
                      dot(probe.green_low, low) + dot(probe.green_high, high),
                      dot(probe.blue_low, low) + dot(probe.blue_high, high));
    return max(light + probe.ninth * (0.5462742 * (n.x * n.x - n.y * n.y)), vec3(0.0));
}

/* Radiance to add: the light from behind the character, on its outline. */
vec3 prelight_rim_light(PrelightProbe probe, vec3 normal, vec3 to_eye)
{
    float grazing = 1.0 - clamp(dot(normal, to_eye), 0.0, 1.0);
    return prelight_probe_light(probe, -to_eye) * (grazing * grazing * grazing);
}

vec3 prelight_one_cube(sampler2D cubes, int first, vec3 n)
{
    return n.x * n.x * prelight_entry(cubes, first + (n.x < 0.0 ? 1 : 0)).rgb +
           n.y * n.y * prelight_entry(cubes, first + (n.y < 0.0 ? 3 : 2)).rgb +
           n.z * n.z * prelight_entry(cubes, first + (n.z < 0.0 ? 5 : 4)).rgb;
}

/* Irradiance / pi from the grid of ambient cubes, which knows no walls. */
vec3 prelight_cube_light(sampler2D cubes, vec3 position, vec3 normal)
{
    vec4 grid = prelight_entry(cubes, 0);
    vec3 counts = prelight_entry(cubes, 1).xyz;
    vec3 p = clamp((position - grid.xyz) / grid.w, vec3(0.0), counts - vec3(1.0));
    vec3 cell = min(floor(p), counts - vec3(2.0));
    vec3 light = vec3(0.0);
    for (int corner = 0; corner < 8; corner++) {
        vec3 at = cell + vec3(float(corner >> 2), float((corner >> 1) & 1), float(corner & 1));
        vec3 weights = vec3(1.0) - abs(p - at);
        int first = 2 + 6 * int((at.x * counts.y + at.y) * counts.z + at.z);
        light += weights.x * weights.y * weights.z * prelight_one_cube(cubes, first, normal);
    }
    return light;
}

/* Irradiance / pi. Each volume covers the larger ones; the nearest outermost one fills what is left. */
vec3 prelight_hemisphere_light(sampler2D hemispheres, vec3 position, vec3 normal)
{
    vec4 inside = vec4(0.0);
    vec4 outside = vec4(0.0);
    int count = int(prelight_entry(hemispheres, 0).x);
    for (int i = 0; i < count; i++) {
        PrelightInBox box = prelight_in_box(hemispheres, 1 + 7 * i, position);
        vec4 axis = prelight_entry(hemispheres, 5 + 7 * i);
        vec4 sky = prelight_entry(hemispheres, 6 + 7 * i);
        vec3 ground = prelight_entry(hemispheres, 7 + 7 * i).rgb;
        vec4 colour = vec4(mix(ground, sky.rgb, 0.5 * dot(normal, axis.xyz) + 0.5), 1.0);
        vec3 beyond = abs(box.place) - box.halves;
        vec3 depth = smoothstep(vec3(0.0), vec3(axis.w), -beyond);
        inside = mix(inside, colour, depth.x * depth.y * depth.z);
        outside += sky.a * colour / pow(length(max(beyond, vec3(0.0))) + axis.w, 4.0);
    }
    return inside.rgb + (1.0 - inside.a) * outside.rgb / outside.a;
}

vec3 prelight_cubemap_level(sampler2D reflections, int first, int width, vec3 d)
{
    vec3 a = abs(d);
    vec3 local = vec3(d.z < 0.0 ? -d.x : d.x, -d.y, a.z);
    int face = d.z < 0.0 ? 5 : 4;
    if (a.x >= a.y && a.x >= a.z) {
        local = vec3(d.x < 0.0 ? d.z : -d.z, -d.y, a.x);
        face = d.x < 0.0 ? 1 : 0;
    } else if (a.y >= a.z) {
        local = vec3(d.x, d.y < 0.0 ? -d.z : d.z, a.y);
        face = d.y < 0.0 ? 3 : 2;
    }
    vec2 p = (local.xy / local.z + vec2(1.0)) * (0.5 * float(width)) + vec2(0.5);
    vec2 t = fract(p);
    int row = width + 2;
    int at = first + (face * row + int(p.y)) * row + int(p.x);
    return mix(mix(prelight_entry(reflections, at), prelight_entry(reflections, at + 1), t.x),
               mix(prelight_entry(reflections, at + row), prelight_entry(reflections, at + row + 1), t.x), t.y)
        .rgb;
}

vec3 prelight_one_reflection(sampler2D reflections, int probe, vec3 position, vec3 direction, float roughness)
{
    ivec3 head = ivec3(prelight_entry(reflections, 0).xyz);
    PrelightInBox box = prelight_in_box(reflections, 1 + 5 * probe, position);
    vec3 place = clamp(box.place, -box.halves, box.halves);
    vec3 way = direction * box.axes;
    vec3 to_walls = (box.halves - sign(way) * place) / max(abs(way), vec3(1e-9));
    vec3 on_box = box.axes * (place + way * min(to_walls.x, min(to_walls.y, to_walls.z)));
    vec3 seen = on_box + prelight_entry(reflections, 1 + 5 * probe).xyz -
                prelight_entry(reflections, 5 + 5 * probe).xyz;
    float level = 4.0 * clamp(roughness, 0.0, 1.0);
    /* A wide lobe does not end at one point of the box. */
    seen = mix(normalize(seen + 1e-6 * direction), direction, level * level / 16.0);
    int sharper = min(int(level), 3);
    int first = 1 + 5 * head.x + probe * head.z;
    int width = head.y;
    for (int k = 0; k < sharper; k++) {
        first += 6 * (width + 2) * (width + 2);
        width /= 2;
    }
    return mix(prelight_cubemap_level(reflections, first, width, seen),
               prelight_cubemap_level(reflections, first + 6 * (width + 2) * (width + 2), width / 2, seen),
               level - float(sharper));
}

/* The radiance that a surface mirrors from `direction`, without the lamps themselves. It comes from the
 * nearest probe whose box holds the point, and fades to the next where the two are about as good. */
vec3 prelight_reflection(sampler2D reflections, vec3 position, vec3 direction, float roughness)
{
    vec2 best = vec2(1e30, 0.0);
    vec2 second = best;
    int count = int(prelight_entry(reflections, 0).x);
    for (int i = 0; i < count; i++) {
        PrelightInBox box = prelight_in_box(reflections, 1 + 5 * i, position);
        float beyond = length(max(abs(box.place) - box.halves, vec3(0.0)));
        float away = distance(position, prelight_entry(reflections, 5 + 5 * i).xyz);
        vec2 entry = vec2(32.0 * beyond + away + 0.5 * length(box.halves), float(i));
        second = entry.x < best.x ? best : (entry.x < second.x ? entry : second);
        best = entry.x < best.x ? entry : best;
    }
    vec3 light = prelight_one_reflection(reflections, int(best.y), position, direction, roughness);
    float share = 0.5 * smoothstep(0.8, 1.0, best.x / second.x);
    if (share > 0.0) {
        light = mix(light, prelight_one_reflection(reflections, int(second.y), position, direction, roughness),
                    share);
    }
    return light;
}

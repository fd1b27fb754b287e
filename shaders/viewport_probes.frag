/* A ball is white, and lit by its own probe alone. A ring marks one whose corner is buried. */

#define RING 0.72

PrelightProbe own_probe()
{
    PrelightProbe probe;
    probe.red_low = prelight_entry(entries, first + 2);
    probe.red_high = prelight_entry(entries, first + 3);
    probe.green_low = prelight_entry(entries, first + 4);
    probe.green_high = prelight_entry(entries, first + 5);
    probe.blue_low = prelight_entry(entries, first + 6);
    probe.blue_high = prelight_entry(entries, first + 7);
    probe.ninth = prelight_entry(entries, first + 8).rgb;
    probe.sun = 0.0;
    return probe;
}

void main()
{
    if (is_cell) {
        result = vec4(vec3(0.1, 0.6, 1.0) * limits.w, 1.0);
        gl_FragDepth = gl_FragCoord.z;
        return;
    }
    float squared = dot(across, across);
    if (squared > 1.0) {
        discard;
    }
    vec3 normal = across + towards_eye * sqrt(1.0 - squared);
    vec4 about = prelight_entry(entries, first + 1); /* the ring's colour, and the kind */
    vec3 colour = prelight_one_cube(entries, first + 2, normal);
    if (int(about.w) == KIND_HARMONICS) {
        colour = prelight_probe_light(own_probe(), normal);
    } else if (int(about.w) == KIND_MIRROR) {
        vec3 mirrored = reflect(-towards_eye, normal);
        int probe = int(prelight_entry(entries, first + 2).x);
        colour = prelight_one_reflection(reflections, probe, ball.xyz, mirrored, 0.0);
    }
    bool is_on_ring = squared > RING && about.rgb != vec3(0.0);
    result = vec4(is_on_ring ? about.rgb * limits.w : colour, 1.0);
    vec4 clip = clip_from_world * vec4(ball.xyz + ball.w * normal, 1.0);
    gl_FragDepth = 0.5 * clip.z / clip.w + 0.5;
}

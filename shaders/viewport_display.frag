/* Lays the finished frame over Blender's own drawing of the same surfaces. The depth test keeps in view
 * whatever Blender has drawn in front of them: lamps, wires and objects without a bake. */

#define STRIPE_PIXELS 14

ivec2 pixel_at(int x, int y)
{
    return clamp(ivec2(gl_FragCoord.xy) + ivec2(x, y), ivec2(0), textureSize(frame, 0) - 1);
}

bool is_marked(int mark, int x, int y)
{
    return (int(texelFetch(frame, pixel_at(x, y), 0).a) & mark) != 0;
}

float depth_at(int x, int y)
{
    return texelFetch(depths, pixel_at(x, y), 0).r;
}

vec3 to_display(vec3 radiance)
{
    if (is_data) {
        return radiance;
    }
    vec3 stops = log2(max(radiance, vec3(1e-10))) + exposure;
    vec3 place = clamp((stops - LOWEST_STOP) / (HIGHEST_STOP - LOWEST_STOP), 0.0, 1.0);
    float size = float(textureSize(view_transform, 0).x);
    vec3 encoded = textureLod(view_transform, (place * (size - 1.0) + 0.5) / size, 0.0).rgb;
    /* The table holds sRGB, and the frame buffer encodes what it is given. */
    return mix(encoded / 12.92, pow((encoded + 0.055) / 1.055, vec3(2.4)), step(0.04045, encoded));
}

/* Blender rounds the same triangles a little otherwise, so the bake is drawn slightly nearer. */
float covering_depth(float depth)
{
    float slope = max(depth_at(1, 0), depth_at(-1, 0)) + max(depth_at(0, 1), depth_at(0, -1)) - 2.0 * depth;
    float nearer = 0.25 * abs(slope) + 3e-7;
    if (is_marked(MARK_RESHAPED, 0, 0)) {
        nearer += lead.x + lead.y * depth;
    }
    return max(depth - nearer, 0.0);
}

void main()
{
    float depth = depth_at(0, 0);
    if (depth >= 1.0) {
        discard;
    }
    vec3 colour = to_display(texelFetch(frame, pixel_at(0, 0), 0).rgb);
    bool is_on_stripe = int(gl_FragCoord.x + gl_FragCoord.y) % STRIPE_PIXELS < 3;
    if (marks_outdated && is_on_stripe && is_marked(MARK_OUTDATED, 0, 0)) {
        colour = mix(colour, vec3(1.0, 0.55, 0.02), 0.35);
    }
    /* Blender's outline of the selection has no depth and is painted over, so it is drawn again. */
    bool is_inside = is_marked(MARK_SELECTED, 2, 0) && is_marked(MARK_SELECTED, -2, 0) &&
                     is_marked(MARK_SELECTED, 0, 2) && is_marked(MARK_SELECTED, 0, -2);
    result = vec4(is_marked(MARK_SELECTED, 0, 0) && !is_inside ? outline : colour, 1.0);
    gl_FragDepth = covering_depth(depth);
}

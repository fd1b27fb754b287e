/* Lays the finished frame over Blender's own drawing of the same surfaces. The depth test keeps in view
 * whatever Blender has drawn in front of them: lamps, wires and objects without a bake. */

#define GAMMA 2.2 /* with which Blender encodes whatever an add-on draws */
#define STRIPE_PIXELS 14
#define LONGEST_TREAD 7
#define FAINTEST_EDGE 0.04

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
        return pow(radiance, vec3(1.0 / GAMMA));
    }
    if (is_toned) {
        vec3 curve = 1.055 * pow(radiance, vec3(1.0 / 2.4)) - 0.055;
        return mix(curve, 12.92 * radiance, step(radiance, vec3(0.0031308)));
    }
    vec3 stops = log2(max(radiance, vec3(1e-10))) + exposure;
    vec3 place = clamp((stops - LOWEST_STOP) / (HIGHEST_STOP - LOWEST_STOP), 0.0, 1.0);
    float size = float(textureSize(view_transform, 0).x);
    return textureLod(view_transform, (place * (size - 1.0) + 0.5) / size, 0.0).rgb;
}

vec3 shown_at(int x, int y)
{
    return to_display(texelFetch(picture, pixel_at(x, y), 0).rgb);
}

float brightness_at(int x, int y)
{
    float light = dot(texelFetch(picture, pixel_at(x, y), 0).rgb, vec3(0.3, 0.5, 0.2));
    light *= is_data ? 1.0 : exp2(exposure);
    return sqrt(light / (1.0 + light));
}

/* How far a stair's tread runs from the pixel along `along`, before the edge across `across` ends. The sign
 * is positive if it ends because the far side's brightness takes over on this side. */
float tread(ivec2 along, ivec2 across, float here, float beyond)
{
    float contrast = beyond - here;
    for (int k = 1; k < LONGEST_TREAD; k++) {
        ivec2 at = along * k;
        float mean = 0.5 * (brightness_at(at.x, at.y) + brightness_at(at.x + across.x, at.y + across.y));
        float drift = (mean - 0.5 * (here + beyond)) / contrast;
        if (abs(drift) > 0.25) {
            return sign(drift) * (float(k) - 0.5);
        }
    }
    return -float(LONGEST_TREAD);
}

/* Blender smooths its edges over many redraws. This estimates from one how much of a pixel an edge cuts off. */
vec3 smoothed()
{
    float here = brightness_at(0, 0);
    vec4 steps = vec4(brightness_at(1, 0), brightness_at(-1, 0), brightness_at(0, 1), brightness_at(0, -1)) - here;
    vec4 sizes = abs(steps);
    bool is_upright = max(sizes.x, sizes.y) > max(sizes.z, sizes.w);
    vec2 pair = is_upright ? steps.xy : steps.zw;
    bool is_ahead = abs(pair.x) > abs(pair.y);
    float contrast = is_ahead ? pair.x : pair.y;
    if (abs(contrast) < FAINTEST_EDGE) {
        return shown_at(0, 0);
    }
    ivec2 across = (is_upright ? ivec2(1, 0) : ivec2(0, 1)) * (is_ahead ? 1 : -1);
    float one = tread(across.yx, across, here, here + contrast);
    float other = tread(-across.yx, across, here, here + contrast);
    float nearer = abs(one) < abs(other) ? one : other;
    float share = nearer > 0.0 ? 0.5 - nearer / (abs(one) + abs(other)) : 0.0;
    return mix(shown_at(0, 0), shown_at(across.x, across.y), share);
}

/* Blender rounds the same triangles a little otherwise, and its grid lies on many a floor. So the bake is
 * drawn slightly nearer. */
float covering_depth(float depth)
{
    float slope = max(depth_at(1, 0), depth_at(-1, 0)) + max(depth_at(0, 1), depth_at(0, -1)) - 2.0 * depth;
    float nearer = 0.75 * abs(slope) + 3e-7;
    if (is_marked(MARK_RESHAPED, 0, 0)) {
        nearer += lead.x + lead.y * depth;
    }
    return max(depth - nearer, 0.0);
}

void main()
{
    float depth = depth_at(0, 0);
    if (depth >= 1.0 && !covers_sky) {
        discard;
    }
    vec3 colour = pow(smoothed(), vec3(GAMMA));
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

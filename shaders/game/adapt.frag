/* One texel: the factor on the frame's light, the stops that the eye has adapted by, and 1 once it has begun.
 * It stays on the GPU, so no frame waits for a read-back. */

uniform sampler2D levels;
uniform sampler2D gain;
uniform sampler2D boxes;
uniform vec3 eye_place;
uniform float exposure;
uniform float adapts;
uniform float middle_grey;
uniform float adapt_range;
uniform float adapt_seconds;
uniform float elapsed;

/* A box is a row: its centre and its stops; three axes, each with its half length; its blend. Where boxes
 * overlap they are averaged, so that their order does not matter and no face makes a jump. */
float correction()
{
    float stops = 0.0;
    float total = 0.0;
    for (int row = 0; row < textureSize(boxes, 0).y; row++) {
        vec4 centre = texelFetch(boxes, ivec2(0, row), 0);
        float inside = 1e30;
        for (int k = 1; k <= 3; k++) {
            vec4 axis = texelFetch(boxes, ivec2(k, row), 0);
            inside = min(inside, axis.w - abs(dot(eye_place - centre.xyz, axis.xyz)));
        }
        float weight = clamp(inside / max(texelFetch(boxes, ivec2(4, row), 0).x, 1e-6), 0.0, 1.0);
        stops += weight * centre.w;
        total += weight;
    }
    return stops / max(total, 1.0);
}

vec4 game_pass(vec2 uv)
{
    float metered = log2(middle_grey) - texelFetch(levels, ivec2(0), 0).r;
    float wanted = adapts * clamp(metered, -adapt_range, adapt_range) + correction();
    vec4 before = texelFetch(gain, ivec2(0), 0);
    float lag = adapt_seconds > 0.0 ? adapts * before.b * exp(-elapsed / adapt_seconds) : 0.0;
    float stops = mix(wanted, before.g, lag);
    return vec4(exp2(stops + exposure), stops, 1.0, 1.0);
}

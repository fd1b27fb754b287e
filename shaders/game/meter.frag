/* The luminance in stops, on a grid over the frame. The floor keeps pure black from outweighing all else. */

uniform sampler2D frame;

vec4 game_pass(vec2 uv)
{
    float stops = 0.0;
    for (int k = 0; k < 4; k++) {
        vec2 at = uv + (vec2(k & 1, k >> 1) - 0.5) / 128.0;
        stops += log2(max(prelight_luminance(textureLod(frame, at, 0.0).rgb), 1.0 / 1024.0));
    }
    return vec4(0.25 * stops);
}

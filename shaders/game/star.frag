/* Draws each spark out into streaks that fade as (1 - t)^3. Together they hold the spark's light. */

uniform sampler2D sparks;
uniform float star_points;
uniform float star_length;
uniform float star_angle;

vec4 game_pass(vec2 uv)
{
    vec2 size = vec2(textureSize(sparks, 0));
    float reach = 0.01 * star_length * size.y;
    float taps = clamp(ceil(reach), 1.0, 64.0);
    vec3 sum = vec3(0.0);
    float total = 0.0;
    for (float point = 0.0; point < star_points; point++) {
        float angle = star_angle + 6.2831853 * point / star_points;
        vec2 streak = reach * vec2(sin(angle), cos(angle)) / size;
        for (float tap = 0.5; tap < taps; tap++) {
            vec2 from = uv - streak * (tap / taps);
            float left = 1.0 - tap / taps;
            float weight = left * left * left;
            bool is_in_frame = from == clamp(from, 0.0, 1.0);
            sum += (is_in_frame ? weight : 0.0) * textureLod(sparks, from, 0.0).rgb;
            total += weight;
        }
    }
    return vec4(sum / total, 1.0);
}

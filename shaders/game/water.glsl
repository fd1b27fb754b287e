/* Fresnel's term mixes what lies under the water with the mirror image, which is drawn with left and right
 * swapped so that its triangles keep their winding. */

uniform sampler2D bottom;
uniform sampler2D mirror;
uniform vec4 depth_terms;
uniform float ripples;
uniform float ripple_size;
uniform float clarity;
uniform float clock;

vec4 game_surface(GameSpot spot)
{
    vec2 slope = 0.3 * ripples * prelight_ripple_slope(spot.place.xy / ripple_size, clock);
    vec3 facing = normalize(spot.normal * (spot.normal.z < 0.0 ? -1.0 : 1.0) - vec3(slope, 0.0));
    float ahead = prelight_eye_distance(gl_FragCoord.z, depth_terms);
    vec2 uv = gl_FragCoord.xy / vec2(textureSize(bottom, 0));
    vec2 shift = 0.5 * facing.xy / max(ahead, 2.0);

    /* A ripple must not fetch what stands in front of the water. */
    vec4 under = textureLod(bottom, uv + 0.5 * shift, 0.0);
    under = under.a > ahead ? under : texelFetch(bottom, ivec2(gl_FragCoord.xy), 0);
    float seen_through = exp2(-max(under.a - ahead, 0.0) / clarity);
    vec3 below = mix(game_reflected(spot), under.rgb, seen_through) + spot.emitted;

    vec3 above = textureLod(mirror, vec2(1.0 - uv.x, uv.y) + shift, 0.0).rgb;
    float mirrored = spot.to_eye.z > 0.0 ? prelight_water_fresnel(dot(facing, spot.to_eye)) : 0.0;
    vec3 glint = prelight_sun_highlight(spot.sun, spot.to_sun, facing, spot.to_eye, vec3(0.02), 0.12);
    return vec4(mix(below, above, mirrored) + glint, 1.0);
}

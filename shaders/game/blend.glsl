/* A surface in a blend buffer, premultiplied. The buffer has no depth of its own: the scene's is read here,
 * at the pixel where composite.frag looks for it. */

uniform sampler2D depths;
uniform vec4 depth_terms;
uniform vec2 buffer_size;
uniform float blend_opacity;
uniform float softness;
uniform float edge_fade;
uniform float is_additive;

vec4 game_surface(GameSpot spot)
{
    ivec2 pixel = (2 * ivec2(gl_FragCoord.xy) + 1) * textureSize(depths, 0) / (2 * ivec2(buffer_size));
    float gap = prelight_eye_distance(texelFetch(depths, pixel, 0).r, depth_terms) -
                prelight_eye_distance(gl_FragCoord.z, depth_terms);
    float share = blend_opacity * clamp(gap / max(softness, 1e-6), 0.0, 1.0);
    share *= pow(clamp(abs(dot(spot.normal, spot.to_eye)), 1e-6, 1.0), edge_fade);
    return share * vec4(game_reflected(spot) * spot.alpha + spot.emitted, spot.alpha * (1.0 - is_additive));
}

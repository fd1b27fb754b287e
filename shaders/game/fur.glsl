/* One shell of fur; the skin is shell 0. Strands are opaque and write their depth, which depth of field needs. */

uniform float shell;
uniform float fur_density;
uniform float dark_roots;

vec4 game_surface(GameSpot spot)
{
    bool is_there = shell == 0.0 || prelight_is_strand(spot.root * fur_density, spot.root_normal, shell);
    return vec4(game_reflected(spot) * mix(1.0 - dark_roots, 1.0, shell) + spot.emitted, is_there ? 1.0 : -1.0);
}

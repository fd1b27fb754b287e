uniform float shell;
uniform float fur_length;
uniform vec3 comb;

vec3 game_lift(vec3 outward)
{
    return fur_length * prelight_shell_offset(outward, comb, shell);
}

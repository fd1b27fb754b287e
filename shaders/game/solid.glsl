/* An ordinary surface, with half-Lambert or the camera's light. */

vec4 game_surface(GameSpot spot)
{
    return vec4(game_reflected(spot) + spot.emitted, 1.0);
}

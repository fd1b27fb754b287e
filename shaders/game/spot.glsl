/* What a host knows of a point on a surface, in Blender's axes. Each kind of surface turns it into a pixel with
 * game_surface, where a negative alpha means none. */

uniform float half_lambert;
uniform float camera_light;

struct GameSpot {
    vec3 place;
    vec3 normal;
    vec3 to_eye;
    vec3 root;        /* the place in the object's own axes, at the world's scale, before any shell lifts it */
    vec3 root_normal; /* in the same axes */
    vec3 sun;         /* irradiance / pi times the baked visibility; black where the bake holds the sun */
    vec3 to_sun;
    vec3 colour;
    vec3 reflected; /* the radiance of the plain view */
    vec3 emitted;   /* with the alpha in it */
    float alpha;
};

vec3 game_reflected(GameSpot spot)
{
    vec3 wrapped = half_lambert * prelight_half_lambert_gain(dot(spot.normal, spot.to_sun)) * spot.sun;
    return spot.reflected + spot.colour * (wrapped + camera_light * abs(dot(spot.normal, spot.to_eye)));
}

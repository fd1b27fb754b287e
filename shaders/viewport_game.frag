/* Takes the place of viewport_plain.frag for a material with options for the Game view. */

void main()
{
    mat3 frame = prelight_tangent_frame(world_normal, world_tangent);
    frame[2] *= traits.y < 0.0 ? -1.0 : 1.0;
    GameSpot spot;
    spot.place = world_position;
    spot.normal = frame * material_normal();
    spot.to_eye = normalize(setup.eye.xyz - world_position * setup.eye.w);
    spot.root = skin_place;
    spot.root_normal = normalize(skin_normal);
    spot.sun = setup.sun.rgb * read_baked(spot.normal, spot.to_eye).sun_visibility;
    spot.to_sun = setup.to_sun.xyz;
    spot.colour = material_colour(albedo, 0);
    spot.reflected = shade();
    spot.emitted = glow * material_colour(emission, 1);
    spot.alpha = 1.0 - prelight_peak(material_tint());
    result = game_surface(spot);
#if defined(GAME_SOLID) || defined(GAME_FUR)
    if (result.a < 0.0 || spot.alpha <= 0.5) {
        discard;
    }
#endif
#if !defined(GAME_BLEND)
    result.a = traits.x;
#endif
}

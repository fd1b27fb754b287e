/* One instance is a ball, drawn as a square that faces the eye, or the twelve edges of a cell. */

bool is_shown(vec3 centre, float reach)
{
    bool is_in_slice = abs(dot(slice.xyz, centre) - slice.w) <= limits.x + reach;
    return is_in_slice && distance(centre, eye.xyz) <= limits.y;
}

void main()
{
    first = gl_InstanceID * (is_cell ? 1 : BALL_TEXELS);
    vec4 place = prelight_entry(entries, first);
    vec3 world = place.xyz + place.w * corner;
    if (!is_cell) {
        place.w *= limits.z;
        vec3 to_eye = eye.w > 0.0 ? normalize(eye.xyz - place.xyz) : -normalize(transpose(mat3(clip_from_world))[2]);
        vec3 right = normalize(cross(abs(to_eye.z) < 0.9 ? vec3(0.0, 0.0, 1.0) : vec3(1.0, 0.0, 0.0), to_eye));
        across = right * corner.x + cross(to_eye, right) * corner.y;
        towards_eye = to_eye;
        world = place.xyz + place.w * across;
    }
    ball = place;
    bool is_kept = is_cell ? is_shown(place.xyz + 0.5 * place.w, 0.5 * place.w) : is_shown(place.xyz, 0.0);
    gl_Position = is_kept ? clip_from_world * vec4(world, 1.0) : vec4(2.0, 2.0, 2.0, 1.0);
}

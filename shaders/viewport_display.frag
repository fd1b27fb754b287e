/* Lays the finished frame over Blender's own drawing of the same surfaces. The depth test keeps in view
 * whatever Blender has drawn in front of them: lamps, wires and objects without a bake. */

vec3 to_display(vec3 radiance)
{
    vec3 stops = log2(max(radiance, vec3(1e-10))) + exposure;
    vec3 place = clamp((stops - LOWEST_STOP) / (HIGHEST_STOP - LOWEST_STOP), 0.0, 1.0);
    float size = float(textureSize(view_transform, 0).x);
    vec3 encoded = texture(view_transform, (place * (size - 1.0) + 0.5) / size).rgb;
    /* The table holds sRGB, and the frame buffer encodes what it is given. */
    return mix(encoded / 12.92, pow((encoded + 0.055) / 1.055, vec3(2.4)), step(0.04045, encoded));
}

vec4 frame_at(ivec2 step_by)
{
    return texelFetch(frame, clamp(ivec2(gl_FragCoord.xy) + step_by, ivec2(0), textureSize(frame, 0) - 1), 0);
}

void main()
{
    vec4 here = frame_at(ivec2(0));
    /* Blender's outline of the selection has no depth and is painted over, so it is drawn again. */
    float around = frame_at(ivec2(2, 0)).a * frame_at(ivec2(-2, 0)).a * frame_at(ivec2(0, 2)).a *
                   frame_at(ivec2(0, -2)).a;
    result = vec4(mix(to_display(here.rgb), outline, here.a * (1.0 - around)), 1.0);
    gl_FragDepth = gl_FragCoord.z - 0.25 * fwidth(gl_FragCoord.z) - 3e-7;
}

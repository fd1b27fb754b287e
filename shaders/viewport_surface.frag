/* Scene-linear radiance, and in alpha whether the surface is selected.
 * A surface that lets light through is drawn three times: where it is opaque, then as a tint on what lies
 * behind it, then to add its own light. The last two leave alpha as it is. */

const float NEARLY_OPAQUE = 0.5;

void main()
{
    vec2 uv = fract(texture_uv);
    vec3 tint = texture(transmit, uv).rgb;
    float passing = max(tint.r, max(tint.g, tint.b));
    if ((passing < NEARLY_OPAQUE) != (layer == 0)) {
        discard;
    }

    vec3 reflectance = light_only ? vec3(1.0) : texture(albedo, uv).rgb;
    vec3 emitted = light_only ? vec3(0.0) : texture(emission, uv).rgb;
    vec3 reflected = prelight_diffuse_radiance(reflectance, page, page_uv);
    if (layer == 0) {
        result = vec4(reflected + emitted, is_selected ? 1.0 : 0.0);
    }
    else if (layer == 1) {
        result = vec4(tint, 1.0);
    }
    else {
        result = vec4(reflected * (1.0 - passing) + emitted, 0.0);
    }
}

/* Scene-linear radiance, and in alpha the surface's MARK_ bits. */

void main()
{
    vec3 emitted = setup.style.x == MODE_LIT ? glow * material_colour(emission, 1) : vec3(0.0);
    vec3 reflected = shade();
    result = vec4(reflected + emitted, traits.x);
#if defined(SEE_THROUGH)
    vec3 tint = material_tint();
    /* Last, since derivatives are undefined after it. */
    if (is_nearly_opaque(tint) != (layer == LAYER_OPAQUE)) {
        discard;
    }
    if (layer == LAYER_ADDED) {
        result = vec4(reflected * (1.0 - max(tint.r, max(tint.g, tint.b))) + emitted, 0.0);
    }
#endif
}

/* The layers that need no light: see LAYERS in viewport/programs.py. */

void main()
{
    vec3 tint = vec3(0.0);
#if defined(SEE_THROUGH)
    tint = material_tint();
    if (layer != LAYER_WHOLE && is_nearly_opaque(tint) != (layer == LAYER_DEPTH)) {
        discard;
    }
#endif
    result = layer == LAYER_TINT ? vec4(tint, 1.0) : vec4(0.0, 0.0, 0.0, traits.x);
}

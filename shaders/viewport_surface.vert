void main()
{
    gl_Position = clip_from_object * vec4(position, 1.0);
    page_uv = prelight_page_uv(lightmap_uv, placement);
    texture_uv = material_uv;
}

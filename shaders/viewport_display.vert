void main()
{
    gl_Position = clip_from_object * vec4(position, 1.0);
    gl_Position.z -= lead;
}

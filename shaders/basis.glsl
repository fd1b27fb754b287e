/* Directional light: three values along the basis of radiosity normal mapping, from lightmaps or vertices. */

/* The cofactors of `axes`, signed so that a normal stays on its side of a mirrored copy. */
vec3 prelight_world_normal(mat3 axes, vec3 normal)
{
    vec3 across = cross(axes[1], axes[2]);
    mat3 cofactors = mat3(across, cross(axes[2], axes[0]), cross(axes[0], axes[1]));
    return normalize(cofactors * normal) * (dot(axes[0], across) < 0.0 ? -1.0 : 1.0);
}

/* w is the bitangent's sign, which a mirrored copy turns over. */
vec4 prelight_world_tangent(mat3 axes, vec4 tangent)
{
    float volume = dot(axes[0], cross(axes[1], axes[2]));
    return vec4(normalize(axes * tangent.xyz), volume < 0.0 ? -tangent.w : tangent.w);
}

/* Takes a vector from the tangent frame to the space of `normal` and `tangent`, as they were interpolated. */
mat3 prelight_tangent_frame(vec3 normal, vec4 tangent)
{
    vec3 up = normalize(normal);
    vec3 along = tangent.xyz - up * dot(up, tangent.xyz);
    along /= max(length(along), 1e-12);
    return mat3(along, cross(up, along) * (tangent.w < 0.0 ? -1.0 : 1.0), up);
}

/* The share of each basis value for a normal in the tangent frame. They sum to 1, and a flat normal gives
 * 1/3 each, which is the flat light. */
vec3 prelight_basis_weights(vec3 normal)
{
    vec3 facing = vec3(dot(normal, vec3(0.81649658, 0.0, 0.57735027)),
                       dot(normal, vec3(-0.40824829, 0.70710678, 0.57735027)),
                       dot(normal, vec3(-0.40824829, -0.70710678, 0.57735027)));
    facing = max(facing, vec3(1e-6));
    return facing * facing / dot(facing, facing);
}

vec3 prelight_basis_light(vec3 normal, vec3 basis0, vec3 basis1, vec3 basis2)
{
    return mat3(basis0, basis1, basis2) * prelight_basis_weights(normal);
}

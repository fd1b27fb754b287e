// Adds baked light to three.js's own materials, through the functions of shaders/.
// It shades in Blender's axes, which the probes' tables keep.

const LIBRARY = ["lightmap", "basis", "relief", "sun", "probes", "encodings"];
const HARMONICS = ["red_low", "red_high", "green_low", "green_high", "blue_low", "blue_high"];
const forHarmonics = (line) => HARMONICS.map(line).join("\n");

export async function loadLibrary() {
  const read = async (name) => {
    const response = await fetch(new URL(`./shaders/${name}.glsl`, import.meta.url));
    if (!response.ok) throw new Error(`${response.url} is missing. Install the loader with: prelight plugin three`);
    return response.text();
  };
  return (await Promise.all(LIBRARY.map(read))).join("\n");
}

const SHARED = `
uniform mat4 baked_from_world;
varying vec3 baked_position;
varying vec3 baked_normal;
varying vec4 baked_tangent;
varying vec4 baked_uvs; // on the page, and on the MI maps
#if defined(BY_VERTEX) || defined(BY_INSTANCE)
varying vec4 baked_corner0;
varying vec3 baked_corner1;
varying vec3 baked_corner2;
#elif defined(BY_PROBES) || defined(BY_HEMISPHERES)
varying vec3 baked_look_up;
#endif
#ifdef BY_PROBES
${forHarmonics((name) => `varying vec4 baked_${name};`)}
varying vec4 baked_ninth_and_sun;
#endif
`;

const VERTEX_HEAD = `
attribute vec4 corner_tangent;
attribute vec2 corner_uv;
attribute vec2 corner_lightmap_uv;
attribute vec3 corner_light0;
attribute vec3 corner_light1;
attribute vec3 corner_light2;
attribute float corner_sun;
uniform vec4 baked_placement;
uniform vec3 baked_relief_rows[2];
uniform vec4 baked_anchor; // in the object's space; w is 0 for a look-up at each vertex
uniform sampler2D baked_probes;
`;

const VERTEX_BODY = `
mat4 baked_from_object = baked_from_world * modelMatrix;
#ifdef USE_INSTANCING
baked_from_object *= instanceMatrix;
#endif
baked_position = (baked_from_object * vec4(transformed, 1.0)).xyz;
baked_normal = prelight_world_normal(mat3(baked_from_object), objectNormal);
#ifdef USE_TANGENT
baked_tangent = prelight_world_tangent(mat3(baked_from_object), vec4(objectTangent, tangent.w));
#else
baked_tangent = prelight_world_tangent(mat3(baked_from_object), corner_tangent);
#endif
baked_uvs = vec4(0.0);
#ifdef WITH_RELIEF
baked_uvs.zw = vec3(corner_uv, 1.0) * mat2x3(baked_relief_rows[0], baked_relief_rows[1]);
#endif
#if defined(BY_LIGHTMAP)
baked_uvs.xy = prelight_page_uv(corner_lightmap_uv, baked_placement);
#elif defined(BY_VERTEX)
baked_corner0 = vec4(corner_light0, corner_sun);
baked_corner1 = corner_light1;
baked_corner2 = corner_light2;
#elif defined(BY_INSTANCE)
baked_corner0 = vec4(corner_light0, corner_sun);
baked_corner1 = baked_corner2 = corner_light0;
#elif defined(BY_PROBES) || defined(BY_HEMISPHERES)
baked_look_up = baked_anchor.w == 0.0 ? baked_position : (baked_from_object * baked_anchor).xyz;
#endif
#ifdef BY_PROBES
PrelightProbe probe = prelight_probe_at(baked_probes, baked_look_up);
${forHarmonics((name) => `baked_${name} = probe.${name};`)}
baked_ninth_and_sun = vec4(probe.ninth, probe.sun);
#endif
`;

const FRAGMENT_HEAD = `
uniform sampler2D baked_light, baked_basis0, baked_basis1, baked_basis2, baked_sun_mask;
uniform sampler2D baked_relief_weights, baked_relief_normal, baked_hemispheres, baked_reflections;
uniform bool baked_is_directional, baked_is_sun_apart, baked_has_reflections, baked_shows_levels;
uniform bool baked_both_sides;
uniform vec3 baked_sun, baked_to_sun;
uniform float baked_level, baked_rim;

struct Baked {
  mat3 basis;
  float sun_visibility;
  vec3 rim;
};

Baked read_baked(vec3 normal, vec3 to_eye) {
  Baked baked = Baked(mat3(0.0), 0.0, vec3(0.0));
#if defined(BY_LIGHTMAP)
  vec2 uv = baked_uvs.xy;
  if (baked_is_directional) {
    baked.basis = mat3(texture(baked_basis0, uv).rgb, texture(baked_basis1, uv).rgb, texture(baked_basis2, uv).rgb);
  } else {
    baked.basis = outerProduct(texture(baked_light, uv).rgb, vec3(1.0));
  }
  baked.sun_visibility = baked_is_sun_apart ? texture(baked_sun_mask, uv).r : 0.0;
#elif defined(BY_VERTEX) || defined(BY_INSTANCE)
  baked.basis = mat3(baked_corner0.rgb, baked_corner1, baked_corner2);
  baked.sun_visibility = baked_is_sun_apart ? baked_corner0.a : 0.0;
#elif defined(BY_PROBES)
  PrelightProbe probe = PrelightProbe(${HARMONICS.map((name) => `baked_${name}`)},
                                      baked_ninth_and_sun.rgb, baked_ninth_and_sun.a);
  baked.basis = outerProduct(prelight_probe_light(probe, normal), vec3(1.0));
  baked.sun_visibility = probe.sun;
  baked.rim = baked_rim * prelight_rim_light(probe, normal, to_eye);
#else
  baked.basis = outerProduct(prelight_hemisphere_light(baked_hemispheres, baked_look_up, normal), vec3(1.0));
#endif
  return baked;
}

vec3 baked_radiance(vec3 colour, vec3 specular, float roughness, vec3 bumped, vec3 view_to_eye) {
#if defined(WITH_RELIEF) && !defined(USE_NORMALMAP_TANGENTSPACE)
  bumped = normalize(texture(baked_relief_normal, baked_uvs.zw).rgb);
#endif
#ifdef WITH_RELIEF
  vec3 weights = texture(baked_relief_weights, baked_uvs.zw).rgb;
#else
  vec3 weights = prelight_basis_weights(bumped);
#endif
  vec3 normal = prelight_tangent_frame(baked_normal, baked_tangent) * bumped;
  vec3 to_eye = normalize(mat3(baked_from_world) * (view_to_eye * mat3(viewMatrix)));
  Baked baked = read_baked(normal, to_eye);
  vec3 sun = baked_sun * (RECIPROCAL_PI * baked.sun_visibility);
  vec3 to_sun = normalize(vec3(baked_to_sun.x, -baked_to_sun.z, baked_to_sun.y));
  vec3 light = prelight_relief_light(weights, baked.basis[0], baked.basis[1], baked.basis[2]) +
               (baked_both_sides ? prelight_sun_light_both_sides(sun, to_sun, normal)
                                 : prelight_sun_light(sun, to_sun, normal));
  normal *= baked_both_sides && dot(normal, to_eye) < 0.0 ? -1.0 : 1.0;
#ifdef BY_LIGHTMAP
  if (baked_shows_levels) {
    float brightness = dot(light, vec3(1.0 / 3.0));
    return prelight_level_colour(baked_level) * mix(0.1, 0.8, brightness / (0.3 + brightness));
  }
#endif
  vec3 radiance = baked.rim + prelight_sun_highlight(sun, to_sun, normal, to_eye, specular, roughness);
  if (baked_has_reflections) {
    vec3 mirrored = prelight_mirrored_share(normal, to_eye, specular, roughness);
    radiance += mirrored * prelight_reflection(baked_reflections, baked_position, reflect(-to_eye, normal), roughness);
    colour = max(colour - mirrored, vec3(0.0));
  }
  return radiance + prelight_diffuse_radiance(colour, light);
}
`;

// The bake holds the sky and the ambient light. So of three.js's own, only lamps remain, and an environment
// map's highlights where there are no reflection probes.
const FRAGMENT_BODY = `
irradiance = iblIrradiance = vec3(0.0);
radiance *= float(!baked_has_reflections);
#include <lights_fragment_end>
#ifdef USE_NORMALMAP_TANGENTSPACE
vec3 bumped = normalize(mapN);
#else
vec3 bumped = vec3(0.0, 0.0, 1.0);
#endif
vec3 baked_specular = mix(material.specularColor, diffuseColor.rgb, metalnessFactor);
totalEmissiveRadiance += baked_radiance(diffuseColor.rgb, baked_specular, roughnessFactor, bumped, geometryViewDir);
`;

/** A copy of a standard or physical material. `features` are the BY_ and WITH_ names above. */
export function litMaterial(original, library, features, uniforms) {
  const material = original.clone();
  const head = features.map((name) => `#define ${name}\n`).join("") + library + SHARED;
  material.defaultAttributeValues = { corner_tangent: [1, 0, 0, 1], corner_sun: [0] };
  material.customProgramCacheKey = () => `prelight ${features}`;
  material.onBeforeCompile = (shader) => {
    Object.assign(shader.uniforms, uniforms);
    const main = "void main() {";
    shader.vertexShader = shader.vertexShader
      .replace(main, () => head + VERTEX_HEAD + main)
      .replace("#include <project_vertex>", (line) => line + VERTEX_BODY);
    shader.fragmentShader = shader.fragmentShader
      .replace(main, () => head + FRAGMENT_HEAD + main)
      .replace("#include <lights_fragment_end>", () => FRAGMENT_BODY);
  };
  return material;
}

// A standard material with baked light that a LightmapGI cannot give it. Define one of:
//   BY_VERTEX       three basis values in CUSTOM0 to CUSTOM2, and the sun's visibility in CUSTOM3
//   BY_INSTANCE     a MultiMesh's custom data: the light, and the sun's visibility
//   BY_PROBES       the light field, with the sun's visibility and rim light
//   BY_HEMISPHERES  hemisphere lights
//   BY_LIGHTMAP     Godot's own lightmap, with the sun mask

#include "shaders/lightmap.gdshaderinc"
#include "shaders/basis.gdshaderinc"
#include "shaders/relief.gdshaderinc"
#include "shaders/sun.gdshaderinc"
#include "shaders/probes.gdshaderinc"

uniform vec4 albedo_color : source_color = vec4(1.0);
uniform sampler2D albedo_texture : source_color, hint_default_white;
uniform float alpha_scissor_threshold = 0.5;
uniform float metallic = 0.0;
uniform float metallic_specular = 0.5;
uniform sampler2D metallic_texture : hint_default_white;
uniform int metallic_texture_channel = 2;
uniform float roughness = 1.0;
uniform sampler2D roughness_texture : hint_default_white;
uniform int roughness_texture_channel = 1;
uniform vec3 emission : source_color = vec3(0.0);
uniform float emission_energy_multiplier = 1.0;
uniform sampler2D emission_texture : source_color, hint_default_white;
uniform float normal_scale = 1.0;
uniform sampler2D normal_texture : hint_normal;
uniform vec3 uv1_scale = vec3(1.0);
uniform vec3 uv1_offset = vec3(0.0);
uniform bool both_sides = false; // the bake took the mean of the two sides

varying float sun_visibility;
varying vec3 head_on;

#if defined(BY_LIGHTMAP)
uniform sampler2D sun_mask : hint_default_white, filter_linear, repeat_disable;
uniform vec4 placement;
#elif defined(BY_VERTEX) || defined(BY_INSTANCE)
varying vec4 corner0;
varying vec3 corner1;
varying vec3 corner2;
#else
uniform sampler2D probes : filter_nearest;
uniform mat4 level_from_world = mat4(1.0);
uniform vec3 anchor; // where the object looks its light up, in its own space
uniform bool each_vertex = false;
uniform float rim_strength = 0.0;
varying vec3 look_up_point;

vec3 in_blender(vec4 world) {
	vec4 level = level_from_world * world;
	return vec3(level.x, -level.z, level.y);
}
#endif

#ifdef BY_PROBES
varying vec4 red_low;
varying vec4 red_high;
varying vec4 green_low;
varying vec4 green_high;
varying vec4 blue_low;
varying vec4 blue_high;
varying vec4 ninth_and_sun;
#endif

float channel(vec4 texel, int index) {
	return dot(texel, vec4(equal(ivec4(index), ivec4(0, 1, 2, 3))));
}

void vertex() {
	UV = UV * uv1_scale.xy + uv1_offset.xy;
#if defined(BY_VERTEX)
	corner0 = vec4(CUSTOM0.rgb, CUSTOM3.r);
	corner1 = CUSTOM1.rgb;
	corner2 = CUSTOM2.rgb;
#elif defined(BY_INSTANCE)
	corner0 = INSTANCE_CUSTOM;
	corner1 = INSTANCE_CUSTOM.rgb;
	corner2 = INSTANCE_CUSTOM.rgb;
#elif !defined(BY_LIGHTMAP)
	look_up_point = in_blender(MODEL_MATRIX * vec4(each_vertex ? VERTEX : anchor, 1.0));
#endif
#ifdef BY_PROBES
	PrelightProbe probe = prelight_probe_at(probes, look_up_point);
	red_low = probe.red_low;
	red_high = probe.red_high;
	green_low = probe.green_low;
	green_high = probe.green_high;
	blue_low = probe.blue_low;
	blue_high = probe.blue_high;
	ninth_and_sun = vec4(probe.ninth, probe.sun);
#endif
}

void fragment() {
	vec4 colour = albedo_color * texture(albedo_texture, UV);
#ifdef WITH_PAINT
	colour *= COLOR;
#endif
#ifdef WITH_ALPHA
	ALPHA = colour.a;
#endif
#ifdef WITH_CUT_OUT
	ALPHA_SCISSOR_THRESHOLD = alpha_scissor_threshold;
#endif
	ALBEDO = colour.rgb;
	METALLIC = metallic * channel(texture(metallic_texture, UV), metallic_texture_channel);
	ROUGHNESS = roughness * channel(texture(roughness_texture, UV), roughness_texture_channel);
	SPECULAR = metallic_specular;
	EMISSION = emission * texture(emission_texture, UV).rgb * emission_energy_multiplier;
	head_on = mix(vec3(0.16 * SPECULAR * SPECULAR), ALBEDO, METALLIC);

	vec3 bumped = vec3(0.0, 0.0, 1.0);
#ifdef WITH_NORMAL_MAP
	bumped = prelight_tangent_normal(texture(normal_texture, UV).rgb, normal_scale, 1.0);
	NORMAL = normalize(mat3(TANGENT, BINORMAL, NORMAL) * bumped);
#endif

#if defined(BY_LIGHTMAP)
	sun_visibility = texture(sun_mask, prelight_page_uv(UV2, placement)).r;
#elif defined(BY_VERTEX) || defined(BY_INSTANCE)
	IRRADIANCE = vec4(prelight_basis_light(bumped, corner0.rgb, corner1, corner2), 1.0);
	sun_visibility = corner0.a;
#else
	vec3 facing = normalize(in_blender(INV_VIEW_MATRIX * vec4(NORMAL, 0.0)));
#ifdef BY_PROBES
	PrelightProbe probe = PrelightProbe(red_low, red_high, green_low, green_high, blue_low, blue_high,
			ninth_and_sun.rgb, ninth_and_sun.a);
	vec3 to_eye = normalize(in_blender(INV_VIEW_MATRIX * vec4(VIEW, 0.0)));
	IRRADIANCE = vec4(prelight_probe_light(probe, facing), 1.0);
	EMISSION += rim_strength * prelight_rim_light(probe, facing, to_eye);
	sun_visibility = probe.sun;
#else
	IRRADIANCE = vec4(prelight_hemisphere_light(probes, look_up_point, facing), 1.0);
	sun_visibility = 0.0;
#endif
#endif
}

// Godot does not say which light this is, so the sun's visibility holds for every directional one.
void light() {
	vec3 arriving = LIGHT_COLOR / PI * ATTENUATION * (LIGHT_IS_DIRECTIONAL ? sun_visibility : 1.0);
	DIFFUSE_LIGHT += both_sides ? prelight_sun_light_both_sides(arriving, LIGHT, NORMAL)
			: prelight_sun_light(arriving, LIGHT, NORMAL);
	SPECULAR_LIGHT += prelight_sun_highlight(arriving, LIGHT, NORMAL, VIEW, head_on, ROUGHNESS);
}

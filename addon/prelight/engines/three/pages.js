// Lightmap pages: which mip level each holds, and the sum of its light groups.
import * as THREE from "three";

const LIGHT_MAPS = ["light", "basis0", "basis1", "basis2"];
// prelight_decode's numbers for the encodings that a GPU cannot filter as they are.
const DECODED = { png_rgbm: 1, png_sega: 2, png_konami: 3 };
// A page keeps a fine level until it is this much of a level too fine, so that it does not flicker.
const HYSTERESIS = 0.5;

/** Decodes and sums maps into one that the GPU filters. Surfaces then cost the same for any number of groups. */
export class Mixer {
  constructor(renderer, library) {
    this.renderer = renderer;
    const material = new THREE.ShaderMaterial({
      uniforms: { map: {}, gain: {}, encoding: {}, range: {} },
      vertexShader: "void main() { gl_Position = vec4(position.xy, 0.0, 1.0); }",
      fragmentShader: `${library}
        uniform sampler2D map;
        uniform vec3 gain;
        uniform int encoding;
        uniform float range;
        void main() {
          vec4 texel = texelFetch(map, ivec2(gl_FragCoord.xy), 0);
          gl_FragColor = vec4(gain * prelight_decode(texel, encoding, range), 1.0);
        }`,
      blendSrc: THREE.OneFactor,
      blendDst: THREE.OneFactor,
    });
    this.sheet = Object.assign(new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material), { frustumCulled: false });
    this.camera = new THREE.Camera();
  }

  /** `terms` are {map, texture, gain}. Returns a render target. */
  sum(terms) {
    const { renderer, sheet } = this;
    const { width, height } = terms[0].texture.image;
    const target = new THREE.WebGLRenderTarget(width, height, { type: THREE.HalfFloatType, depthBuffer: false });
    const before = [renderer.getRenderTarget(), renderer.autoClear, renderer.xr.enabled];
    renderer.autoClear = renderer.xr.enabled = false;
    renderer.setRenderTarget(target);
    terms.forEach(({ map, texture, gain }, index) => {
      const values = { map: texture, gain, encoding: DECODED[map.encoding] ?? 0, range: map.range ?? 1 };
      for (const [name, value] of Object.entries(values)) sheet.material.uniforms[name].value = value;
      sheet.material.blending = index ? THREE.CustomBlending : THREE.NoBlending;
      renderer.render(sheet, this.camera);
    });
    renderer.setRenderTarget(before[0]);
    [, renderer.autoClear, renderer.xr.enabled] = before;
    return target;
  }

  dispose() {
    this.sheet.geometry.dispose();
    this.sheet.material.dispose();
  }
}

export class Page {
  /** Shared by every material on the page. */
  uniforms = Object.fromEntries(
    [...LIGHT_MAPS, "sun_mask", "is_directional", "level"].map((name) => [`baked_${name}`, { value: null }]),
  );
  level = Infinity;
  #textures = new Map();
  #targets = [];

  constructor(index, folder, mixer) {
    Object.assign(this, { index, folder, mixer });
  }

  lastLevel(mix) {
    return mix.set.pages[this.index].maps.light.mips?.length ?? 0;
  }

  /** As prelight_wanted_level, for the page's nearest point. `pixelSize` takes a distance. */
  wantedLevel(mix, eye, pixelSize, texelSize) {
    const { bounds } = mix.set.pages[this.index];
    const box = bounds && new THREE.Box3(new THREE.Vector3(...bounds.min), new THREE.Vector3(...bounds.max));
    const exact = Math.max(Math.log2(pixelSize(box ? box.distanceToPoint(eye) : 0) / texelSize), 0);
    const isNearly = exact >= this.level && exact < this.level + 1 + HYSTERESIS;
    return Math.min(isNearly ? this.level : Math.floor(exact), this.lastLevel(mix));
  }

  /** Fetches what is missing, and returns the function that shows it and frees all else. */
  async load(mix, wanted) {
    const level = Math.min(wanted, this.lastLevel(mix));
    const kept = new Map();
    const term = async (map, gain) => {
      const key = `${level}/${map.file}`;
      kept.set(key, this.#textures.get(key) ?? (await this.folder.texture(map, level)));
      return { map, gain, texture: kept.get(key) };
    };
    const { sun_mask: maskMap, basis0: isDirectional } = mix.set.pages[this.index].maps;
    const termsOf = (name) => {
      if (name === "light" && isDirectional) return []; // it is the mean of the other three
      const parts = mix.parts.map(({ light, gain }) => [light.pages[this.index].maps[name], gain]);
      return Promise.all(parts.filter(([map]) => map).map(([map, gain]) => term(map, gain)));
    };
    const [mask, ...sums] = await Promise.all([maskMap && term(maskMap), ...LIGHT_MAPS.map(termsOf)]);

    return () => {
      this.#free(kept);
      LIGHT_MAPS.forEach((name, k) => (this.uniforms[`baked_${name}`].value = this.#resolve(sums[k])));
      this.uniforms.baked_sun_mask.value = mask?.texture ?? null;
      this.uniforms.baked_is_directional.value = Boolean(isDirectional);
      this.uniforms.baked_level.value = this.level = level;
    };
  }

  #resolve(terms) {
    if (!terms.length) return null;
    const [{ map, gain, texture }] = terms;
    if (terms.length === 1 && !DECODED[map.encoding] && gain.every((factor) => factor === 1)) return texture;
    this.#targets.push(this.mixer.sum(terms));
    return this.#targets.at(-1).texture;
  }

  #free(kept) {
    for (const [key, texture] of this.#textures) if (!kept.has(key)) texture.dispose();
    for (const target of this.#targets.splice(0)) target.dispose();
    this.#textures = kept;
  }

  dispose() {
    this.#free(new Map());
  }
}

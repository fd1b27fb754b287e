// Loads a Prelight export into three.js. docs/three.md describes it.
import * as THREE from "three";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { Folder } from "./files.js";
import { Mix } from "./mix.js";
import { Mixer, Page } from "./pages.js";
import { litMaterial, loadLibrary } from "./shading.js";
import { VertexLight } from "./vertices.js";

const BLENDER_FROM_GLTF = new THREE.Matrix4().makeRotationX(Math.PI / 2);
const TABLES = ["probes", "reflections", "hemispheres"];
const ALIASES = { corner_tangent: "tangent", corner_uv: "uv", corner_lightmap_uv: "uv1" };

/** With `stream`, it resolves once the coarsest mips are in, and `update` fetches finer ones. */
export async function loadLevel(url, renderer, { stream = true, loader = new GLTFLoader() } = {}) {
  const folder = new Folder(url, renderer);
  const [manifest, library] = await Promise.all([folder.manifest(), loadLibrary()]);
  const gltf = await loader.parseAsync(await folder.bytes(manifest.scene), "");
  return new Level(folder, manifest, library, gltf.scene, stream).load(gltf.parser);
}

class Level {
  /** The sun, in the level's space. Both may be changed at any time; its shadows stay where they were baked. */
  sun = { direction: new THREE.Vector3(0, 1, 0), irradiance: new THREE.Color(0) };
  /** Told of a mip level that could not be fetched. That page then stays as it is. */
  onError = console.error;

  #library;
  #mixer;
  #mix;
  #streams;
  #gains = new Map();
  #reliefs = new Map();
  #vertexLights = [];
  #switched = []; // [group, a function of its gain], for lamps and emitters
  #failed = new Set();
  #queue = Promise.resolve();
  #waiting = 0;
  #uniforms = uniformsOf({
    from_world: BLENDER_FROM_GLTF.clone(),
    sun: this.sun.irradiance,
    to_sun: this.sun.direction,
    is_sun_apart: false,
    has_reflections: false,
    shows_levels: false,
    both_sides: false,
    ...Object.fromEntries(TABLES.map((key) => [key, null])),
  });

  constructor(folder, manifest, library, scene, streams) {
    Object.assign(this, { folder, manifest, scene, set: manifest.set ?? "" });
    [this.#library, this.#streams] = [library, streams];
    this.#mixer = new Mixer(folder.renderer, library);
    this.pages = manifest.pages.map((_, index) => new Page(index, folder, this.#mixer));
  }

  async load(parser) {
    const nodes = parser.json.nodes ?? [];
    const objects = await Promise.all(nodes.map((_, index) => parser.getDependency("node", index)));
    const isNode = new Set(objects);
    this.scene.updateMatrixWorld();
    await Promise.all((this.manifest.reliefs ?? []).map((relief) => this.#loadRelief(relief)));
    for (const [index, object] of objects.entries()) {
      const parts = [object, ...object.children.filter((child) => !isNode.has(child))];
      const meshes = parts.filter((part) => part.isMesh);
      if (meshes.length) await this.#adoptMeshes(meshes, nodes[index], parser);
      for (const lamp of parts.filter((part) => part.isLight)) this.#adoptLamp(lamp, nodes[index]);
    }
    await this.#relight();
    return this;
  }

  /** The names of the light sets. `set` is the one on show. */
  get sets() {
    return this.#sets.map(([name]) => name);
  }

  /** The set's light groups, as {name, gain}. */
  get groups() {
    const named = (this.#mix.set.groups ?? []).filter(({ name }) => name);
    return named.map(({ name, gain }) => ({ name, gain: this.#gains.get(name) ?? gain }));
  }

  get hasProbes() {
    return Boolean(this.manifest.probes ?? this.manifest.hemispheres);
  }

  /** Shows each page's mip level: red for the finest, then green and blue. */
  set showsLevels(isOn) {
    this.#uniforms.baked_shows_levels.value = isOn;
  }

  /** `gain` is a number or [r, g, b]. Resolves once it shows. */
  async setGain(name, gain) {
    if (!this.groups.some((group) => group.name === name)) throw new Error(`There is no light group "${name}".`);
    this.#gains.set(name, Array.isArray(gain) ? [...gain] : [gain, gain, gain]);
    return this.#relight();
  }

  async switchSet(name) {
    if (!this.sets.includes(name)) throw new Error(`There is no light set "${name}".`);
    this.set = name;
    return this.#relight();
  }

  /** Lights an object of your own by the probes, wherever it moves. Its materials are replaced by copies. */
  lightByProbes(object, options = {}) {
    if (!this.hasProbes) throw new Error("The export has no probes. Set a probe spacing, and bake again.");
    const meshes = [];
    object.updateWorldMatrix(true, true);
    object.traverse((part) => part.isMesh && meshes.push(part));
    this.#lightByProbes(meshes, options);
  }

  /** Call before each frame. It follows `scene` if that moves, and streams. Resolves when nothing is loading. */
  update(camera) {
    this.scene.updateWorldMatrix(true, false);
    const fromWorld = this.scene.matrixWorld.clone().invert();
    this.#uniforms.baked_from_world.value.multiplyMatrices(BLENDER_FROM_GLTF, fromWorld);
    if (!this.#streams || this.#waiting) return this.#queue;

    const eye = camera.getWorldPosition(new THREE.Vector3()).applyMatrix4(fromWorld);
    const { y: height } = this.folder.renderer.getDrawingBufferSize(new THREE.Vector2());
    const pixel = 2 / (camera.projectionMatrix.elements[5] * height);
    const pixelSize = (distance) => pixel * (camera.isOrthographicCamera ? 1 : distance);
    for (const page of this.pages.filter((page) => !this.#failed.has(page))) {
      const level = page.wantedLevel(this.#mix, eye, pixelSize, this.manifest.texel_size);
      if (level === page.level) continue;
      this.#enqueue(async () => (await page.load(this.#mix, level))()).catch((error) => {
        this.#failed.add(page);
        this.onError(error);
      });
    }
    return this.#queue;
  }

  dispose() {
    const dispose = (value) => value?.isTexture && value.dispose();
    this.scene.traverse(({ geometry, material }) => {
      geometry?.dispose();
      material?.dispose();
      Object.values(material ?? {}).forEach(dispose);
    });
    for (const uniforms of [this.#uniforms, ...this.#reliefs.values()]) {
      Object.values(uniforms).forEach(({ value }) => dispose(value));
    }
    for (const each of [...this.pages, this.#mixer]) each.dispose();
  }

  get #sets() {
    const { set = "", sets = [] } = this.manifest;
    return [[set, this.manifest], ...sets.map((other) => [other.name, other])];
  }

  /** One change at a time, so that a slow fetch cannot land on top of a later one. */
  #enqueue(task) {
    this.#waiting++;
    const done = this.#queue.then(task).finally(() => this.#waiting--);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Fetches all, then changes all within one frame. */
  #relight() {
    return this.#enqueue(async () => {
      const mix = new Mix(this.folder, new Map(this.#sets).get(this.set), this.#gains);
      const [vertices, tables, pages] = await Promise.all([
        this.#mix && mix.set.vertices && mix.vertices(),
        Promise.all(TABLES.map((key) => mix.table(key, (key === "hemispheres" ? this.manifest : mix.set)[key]))),
        Promise.all(this.pages.map((page) => page.load(mix, this.#streams ? page.level : 0))),
      ]);
      this.#mix = mix;
      for (const show of pages) show();
      if (vertices) for (const light of this.#vertexLights) light.show(vertices);
      TABLES.forEach((key, k) => {
        this.#uniforms[`baked_${key}`].value?.dispose();
        this.#uniforms[`baked_${key}`].value = tables[k];
      });
      this.#uniforms.baked_has_reflections.value = Boolean(mix.set.reflections);
      this.#uniforms.baked_is_sun_apart.value = Boolean(mix.set.sun?.apart);
      this.sun.irradiance.fromArray(mix.sun());
      this.sun.direction.fromArray(mix.set.sun?.direction ?? [0, 1, 0]);
      const gains = new Map(this.groups.map(({ name, gain }) => [name, new THREE.Color().fromArray(gain)]));
      for (const [group, apply] of this.#switched) if (gains.has(group)) apply(gains.get(group));
    });
  }

  async #loadRelief({ material, uv_transform: rows, weights, normal }) {
    const tiling = {
      wrapS: THREE.RepeatWrapping,
      wrapT: THREE.RepeatWrapping,
      minFilter: THREE.LinearMipmapLinearFilter,
      generateMipmaps: true,
      anisotropy: 4,
    };
    const maps = await Promise.all([weights, normal].map((map) => this.folder.texture(map)));
    const [relief_weights, relief_normal] = maps.map((texture) => Object.assign(texture, tiling));
    this.#reliefs.set(material, uniformsOf({ relief_weights, relief_normal, relief_rows: rows.flat() }));
  }

  async #adoptMeshes(meshes, node, parser) {
    const { prelight: place, prelight_role: role, prelight_lod: lod, ...extras } = node.extras ?? {};
    const sides = uniformsOf({ both_sides: Boolean(extras.prelight_both_sides) });
    if (place) {
      if (!this.pages[place.page]) throw new Error(`"${node.name}" lies on page ${place.page}, which is missing.`);
      if (meshes.some((mesh) => !mesh.geometry.attributes.uv1)) {
        throw new Error(`"${node.name}" has lost its second UVs (TEXCOORD_1). Use the scene.glb that Prelight wrote.`);
      }
      const placement = uniformsOf({ placement: [...place.scale, ...place.offset] });
      const own = { ...this.pages[place.page].uniforms, ...placement, ...sides };
      for (const mesh of meshes) this.#shade(mesh, "BY_LIGHTMAP", own);
    } else if (role === "vertex") {
      for (const mesh of meshes) {
        this.#vertexLights.push(await VertexLight.of(mesh, node, parser, this.manifest.vertex_light?.color_0_scale));
        this.#shade(mesh, mesh.isInstancedMesh ? "BY_INSTANCE" : "BY_VERTEX", sides);
      }
    } else if (this.hasProbes) {
      this.#lightByProbes(meshes, extras.prelight_probe ?? {}, sides);
    }
    for (const mesh of meshes) {
      // Layers hide a mesh without its children.
      if (role === "shadow_only" || role === "ignored" || lod?.level > 0) mesh.layers.disableAll();
      if (extras.prelight_group && mesh.material.emissive) {
        const full = mesh.material.emissive.clone();
        this.#switched.push([extras.prelight_group, (gain) => mesh.material.emissive.copy(full).multiply(gain)]);
      }
    }
  }

  #adoptLamp(lamp, node) {
    const { mode, group, color, intensity, casts_shadow } = node.extras?.prelight_lamp ?? {};
    lamp.castShadow = Boolean(casts_shadow);
    // As a lamp of three.js, the sun would shine a second time, and through the walls.
    if (mode === "sun_mask") lamp.layers.disableAll();
    if (!group) return;
    lamp.intensity = intensity;
    this.#switched.push([group, (gain) => lamp.color.fromArray(color).multiply(gain)]);
  }

  #lightByProbes(meshes, { probe_height: height = 0.5, probe_each_vertex: eachVertex, rim_light: rim = 0 }, sides) {
    const box = new THREE.Box3();
    for (const { geometry, matrixWorld } of meshes) {
      geometry.computeBoundingBox();
      box.union(geometry.boundingBox.clone().applyMatrix4(matrixWorld));
    }
    const point = box.getCenter(new THREE.Vector3()).setY(box.min.y + height * (box.max.y - box.min.y));
    for (const mesh of meshes) {
      const anchor = [...mesh.worldToLocal(point.clone()), eachVertex ? 0 : 1];
      const own = { ...uniformsOf({ anchor, rim }), ...sides };
      this.#shade(mesh, this.manifest.probes ? "BY_PROBES" : "BY_HEMISPHERES", own);
    }
  }

  #shade(mesh, source, own) {
    const { geometry } = mesh;
    for (const [alias, name] of Object.entries(ALIASES)) {
      if (geometry.attributes[name]) geometry.setAttribute(alias, geometry.attributes[name]);
    }
    const lit = (material) => {
      if (!material.isMeshStandardMaterial) return material;
      const relief = this.#reliefs.get(material.userData.prelight_relief);
      const features = relief ? [source, "WITH_RELIEF"] : [source];
      return litMaterial(material, this.#library, features, { ...this.#uniforms, ...relief, ...own });
    };
    mesh.material = Array.isArray(mesh.material) ? mesh.material.map(lit) : lit(mesh.material);
  }
}

function uniformsOf(values) {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [`baked_${name}`, { value }]));
}

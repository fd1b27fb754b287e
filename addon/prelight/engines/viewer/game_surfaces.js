// The Game view's fur, water and blend buffers. Each mesh with such a material gets stand-ins on a layer of
// their own, so the level itself stays as the loader made it.
import * as THREE from "three";

const LAYERS = { plain: 0, solid: 1, glass: 2, water: 3, full: 4, quarter: 5, sixteenth: 6 };
const MAIN = "void main() {";

const VERTEX_BODY = `
mat3 game_axes = mat3(modelMatrix);
#ifdef USE_INSTANCING
game_axes *= mat3(instanceMatrix);
#endif
skin_place = (position * vec3(length(game_axes[0]), length(game_axes[1]), length(game_axes[2]))).xzy * vec3(1, -1, 1);
skin_normal = objectNormal.xzy * vec3(1, -1, 1);
#ifdef GAME_FUR
transformed += inverse(game_axes) * game_lift(prelight_world_normal(game_axes, objectNormal));
#endif
`;

const FRAGMENT_BODY = `
GameSpot spot;
spot.place = baked_position;
spot.normal = prelight_tangent_frame(baked_normal, baked_tangent) * bumped;
spot.to_eye = normalize(mat3(baked_from_world) * (geometryViewDir * mat3(viewMatrix)));
spot.root = skin_place;
spot.root_normal = normalize(skin_normal);
spot.sun = baked_sun * (RECIPROCAL_PI * read_baked(spot.normal, spot.to_eye).sun_visibility);
spot.to_sun = normalize(baked_to_sun.xzy * vec3(1, -1, 1));
spot.colour = diffuseColor.rgb;
spot.reflected = outgoingLight - game_emitted;
spot.emitted = game_emitted * diffuseColor.a;
spot.alpha = diffuseColor.a;
gl_FragColor = game_surface(spot);
#if defined(GAME_SOLID) || defined(GAME_FUR)
if (gl_FragColor.a < 0.0 || spot.alpha <= 0.5) discard;
#endif
`;

const BLENDED = {
  transparent: true,
  depthTest: false,
  blending: THREE.CustomBlending,
  blendSrc: THREE.OneFactor,
  blendDst: THREE.OneMinusSrcAlphaFactor,
};

export class Surfaces {
  #parts = []; // {mesh, original, look, shader, effect, uniforms}, one for each stand-in
  #glass = [];
  #mirrorCamera = Object.assign(new THREE.Camera(), { matrixAutoUpdate: false, matrixWorldAutoUpdate: false });

  constructor(game, level, materials, sky) {
    Object.assign(this, { game, sky: new THREE.Color().fromArray(sky) });
    const looks = new Map(materials.map((look) => [look.name, look]));
    const shown = [];
    level.traverse((each) => each.layers.isEnabled(LAYERS.plain) && shown.push(each));
    for (const each of shown) {
      if (each.isLight) each.layers.enableAll();
      // A material that the loader left unlit has none of its GLSL to build on.
      const look = each.material?.defaultAttributeValues && looks.get(each.material.name);
      if (look) this.#addStandIns(each, look);
      else if (each.material?.transparent) this.#glass.push(each);
    }
    for (const mesh of this.#glass) mesh.layers.enable(LAYERS.glass);
  }

  /** Fills the frame, and returns the blend buffers as the chain wants them. */
  draw(scene, camera, frame, values) {
    const { renderer, faults, chain } = this.game;
    const parts = this.#parts.filter(({ mesh, effect }) => (mesh.visible = !faults.has(effect)));
    const [background, hidden] = [scene.background, parts.map(({ original }) => original)];
    const water = parts.filter(({ shader }) => shader === "water");
    const render = (target, eye, ...layers) => {
      eye.layers.mask = layers.reduce((mask, name) => mask | (1 << LAYERS[name]), 0);
      renderer.setRenderTarget(target);
      renderer.render(scene, eye);
      eye.layers.set(LAYERS.plain);
    };
    const feed = (some, more) => {
      for (const { uniforms, look } of some) this.game.feed(uniforms, (name) => look[name] ?? more[name] ?? values[name]);
    };
    [scene.background, renderer.autoClear] = [null, false];
    show(hidden, false);
    feed(parts, { buffer_size: [1, 1] });

    show(this.#glass.map(({ material }) => material), false);
    this.#clear(frame, this.sky, 1);
    render(frame, camera, "plain", "solid");
    show(this.#glass.map(({ material }) => material), true);
    if (water.length) this.#drawWater(water, camera, frame, values, render, feed);
    if (this.#glass.length) render(frame, camera, "glass");

    const filled = {};
    for (const [name, shrink] of Object.entries(chain.blend_buffers)) {
      const some = parts.filter(({ shader, look }) => shader === "blend" && look.blend_size === name);
      if (!some.length) continue;
      const target = this.game.target(name, frame, { shrink });
      feed(some, { buffer_size: [target.width, target.height] });
      this.#clear(target, 0, 0);
      render(target, camera, name);
      Object.assign(filled, { [name]: target.texture, has_blend: 1 });
    }
    show(hidden, true);
    [scene.background, renderer.autoClear] = [background, true];
    return filled;
  }

  #drawWater(water, camera, frame, values, render, feed) {
    const { game } = this;
    const bottom = game.target("bottom", frame, {});
    const mirror = game.target("mirror", frame, { shrink: 2, depthBuffer: true });
    game.drawPass("clean", bottom, (name) => values[name]);
    feed(water, { bottom: bottom.texture, mirror: mirror.texture });
    const placed = water.map(({ mesh }) => ({ mesh, centre: mesh.localToWorld(mesh.geometry.boundingSphere.center.clone()) }));
    const ahead = ({ centre }) => -centre.clone().applyMatrix4(camera.matrixWorldInverse).z;
    const levelOf = ({ centre }) => Math.round(1000 * centre.y) / 1000;
    const heights = new Set(placed.sort((a, b) => ahead(a) - ahead(b)).map(levelOf));
    for (const [rank, height] of [...heights].entries()) {
      this.#clear(mirror, this.sky, 1);
      if (rank < game.chain.mirrors) render(mirror, this.#mirrored(camera, height), "plain", "solid");
      for (const each of placed) each.mesh.visible = levelOf(each) === height;
      render(frame, camera, "water");
    }
  }

  /** As `mirrored` in viewport/game/surfaces.py. */
  #mirrored(camera, height) {
    const eye = this.#mirrorCamera;
    eye.matrixWorld.makeScale(1, -1, 1).setPosition(0, 2 * height, 0).multiply(camera.matrixWorld);
    // The swap of left and right is made here, since a camera's own matrix must not mirror.
    eye.matrixWorld.scale(new THREE.Vector3(-1, 1, 1));
    eye.matrixWorldInverse.copy(eye.matrixWorld).invert();
    const swap = new THREE.Matrix4().makeScale(-1, 1, 1);
    const clip = eye.projectionMatrix.copy(swap).multiply(camera.projectionMatrix).multiply(swap);
    const plane = new THREE.Vector4(0, 1, 0, -height).applyMatrix4(eye.matrixWorld.clone().transpose());
    const slant = plane.clone().applyMatrix4(clip.clone().invert().transpose());
    const corner = Math.abs(slant.x) + Math.abs(slant.y) + slant.z + slant.w;
    for (const [k, term] of plane.toArray().entries()) {
      clip.elements[4 * k + 2] = (term * 2) / Math.max(corner, 1e-9) - clip.elements[4 * k + 3];
    }
    return eye;
  }

  #clear(target, colour, alpha) {
    const { renderer } = this.game;
    renderer.setRenderTarget(target);
    renderer.setClearColor(colour, alpha);
    renderer.clear();
  }

  #addStandIns(owner, { kind, ...options }) {
    const { sources, chain } = this.game;
    const shader = kind === "translucent" || kind === "additive" ? "blend" : kind;
    const [original, effect] = [owner.material, chain.surface_effects[shader]];
    const head = `// effect: ${effect}\n#define GAME_${shader.toUpperCase()}\nvarying vec3 skin_place, skin_normal;\n`;
    const vertex = head + sources["library.glsl"] + (shader === "fur" ? sources["fur.vert"] : "");
    const fragment = head + sources["library.glsl"] + sources["spot.glsl"] + sources[`${shader}.glsl`];
    const layers = shader === "fur" ? options.fur_layers : 0;
    if (!owner.geometry.boundingSphere) owner.geometry.computeBoundingSphere();
    for (let shell = 0; shell <= layers; shell++) {
      const [mesh, uniforms] = [owner.clone(false), this.game.uniformsOf(vertex + fragment)];
      mesh.material = standInMaterial(original, shader, vertex, fragment, uniforms);
      mesh.layers.set(LAYERS[shader === "blend" ? options.blend_size : shader === "water" ? "water" : "solid"]);
      mesh.matrixAutoUpdate = false;
      mesh.matrix.identity();
      owner.add(mesh);
      const look = { ...options, is_additive: kind === "additive", shell: shell / Math.max(layers, 1) };
      this.#parts.push({ mesh, original, look, shader, effect, uniforms });
    }
  }
}

function standInMaterial(original, shader, vertex, fragment, uniforms) {
  const material = original.clone();
  const { emissive, defaultAttributeValues, transmission } = original;
  Object.assign(material, { emissive, defaultAttributeValues, transparent: false, depthWrite: true });
  if (transmission) Object.assign(material, { transmission: 0, opacity: original.opacity * (1 - transmission) });
  if (shader === "blend") Object.assign(material, BLENDED);
  material.customProgramCacheKey = () => `${original.customProgramCacheKey()} game ${shader}`;
  material.onBeforeCompile = (program) => {
    original.onBeforeCompile(program);
    Object.assign(program.uniforms, uniforms);
    program.vertexShader = program.vertexShader
      .replace(MAIN, () => `\n${vertex}${MAIN}`)
      .replace("#include <begin_vertex>", (line) => line + VERTEX_BODY);
    program.fragmentShader = program.fragmentShader
      .replace(MAIN, () => `\n${fragment}${MAIN}`)
      .replace("#include <lights_fragment_maps>", (line) => `${line}\nvec3 game_emitted = totalEmissiveRadiance;`)
      .replace("#include <opaque_fragment>", () => FRAGMENT_BODY);
  };
  return material;
}

function show(materials, isShown) {
  for (const material of materials) material.visible = isShown;
}

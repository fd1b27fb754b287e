// The Game view: runs the passes of shaders/game/chain.json, as viewport/game/chain.py does and describes.
import * as THREE from "three";
import { Pass } from "./display.js";
import { Surfaces } from "./game_surfaces.js";

const SURFACES = ["library.glsl", "spot.glsl", "solid.glsl", "fur.glsl", "fur.vert", "water.glsl", "blend.glsl"];
const PASS_MAIN = "varying vec2 place; void main() { gl_FragColor = game_pass(place); }";

async function read(name) {
  const response = await fetch(`/three/shaders/game/${name}`);
  if (!response.ok) throw new Error(`${response.url} is missing. Install Prelight again.`);
  return response.text();
}

/** `described` is the manifest's `game`. `say` is told once of each effect that does not compile. */
export async function loadGame(renderer, level, described, say) {
  const chain = JSON.parse(await read("chain.json"));
  const names = [...new Set([...SURFACES, ...chain.passes.map(({ shader }) => `${shader}.frag`)])];
  const sources = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await read(name)])));
  return new Game(renderer, level, described, chain, sources, say);
}

class Game {
  /** The effects that are off. */
  faults = new Set();
  #passes = new Map();
  #targets = new Map();
  #black = table([0, 0, 0, 0], 1);
  #turn = 0;

  constructor(renderer, level, { settings, boxes, materials, sky }, chain, sources, say) {
    Object.assign(this, { renderer, chain, sources, isOn: settings.is_on });
    const rows = boxes.flatMap(({ centre, axes, half_size, stops, blend }) => [
      ...[...centre, stops],
      ...axes.flatMap((axis, k) => [...axis, half_size[k]]),
      ...[blend, 0, 0, 0],
    ]);
    this.values = { ...settings, clock: 0, boxes: table(rows.length ? rows : Array(20).fill(0), 5) };
    for (const [name, items] of Object.entries(chain.choices)) this.values[name] = items.indexOf(settings[name]);
    const switches = ["exposure", "tone_curve", ...Object.keys(chain.effects)];
    this.hasEffects = materials.length + boxes.length > 0 || switches.some((name) => this.values[name]);
    this.surfaces = new Surfaces(this, level.scene, materials, sky);
    renderer.debug.onShaderError = (gl, program, vertex, fragment) => {
      const effect = gl.getShaderSource(fragment).match(/\/\/ effect: (.*)/)?.[1];
      const log = [gl.getShaderInfoLog(vertex), gl.getShaderInfoLog(fragment), gl.getProgramInfoLog(program)].join(" ");
      if (!effect) return console.error(log);
      if (!this.faults.has(effect)) say(`The Game view's ${effect} is off, as its shader does not compile. ${log}`);
      this.faults.add(effect);
    };
  }

  get isShown() {
    return this.isOn && this.hasEffects && !this.faults.has(this.#effect());
  }

  /** Draws the scene into `frame`, and returns the target that holds the picture. */
  draw(scene, camera, frame, elapsed, stops) {
    this.values.clock += elapsed;
    const inverse = camera.projectionMatrixInverse.elements;
    const values = {
      ...this.values,
      elapsed,
      exposure: this.values.exposure + stops,
      surfaces: frame.texture,
      depths: frame.depthTexture,
      depth_terms: [inverse[10], inverse[14], inverse[11], inverse[15]],
      eye_place: camera.getWorldPosition(new THREE.Vector3()),
    };
    return this.run(frame, { ...values, ...this.surfaces.draw(scene, camera, frame, values) });
  }

  run(frame, known) {
    for (const [need, effect] of Object.entries(this.chain.effects)) if (this.faults.has(effect)) known[need] = 0;
    this.#turn ^= 1;
    let target;
    for (const [number, each] of this.chain.passes.entries()) {
      if (each.needs && !known[each.needs]) continue;
      const own = (turn) => this.target(`${number} ${each.remembers ? turn : 0}`, frame, each);
      target = own(this.#turn);
      if (each.remembers) known[each.writes[0]] = own(this.#turn ^ 1).texture;
      this.drawPass(each.shader, target, (name) => known[each.with?.[name] ?? name], each.needs);
      for (const name of each.writes) known[name] = target.texture;
    }
    return target;
  }

  /** Made when it is first needed, and again only at another size. */
  target(key, frame, { side, shrink = 1, depthBuffer = false }) {
    if (!this.#targets.has(key)) {
      const exact = { type: THREE.FloatType, minFilter: THREE.NearestFilter, magFilter: THREE.NearestFilter };
      const options = side ? exact : { type: THREE.HalfFloatType };
      this.#targets.set(key, new THREE.WebGLRenderTarget(1, 1, { ...options, depthBuffer }));
    }
    const target = this.#targets.get(key);
    target.setSize(side ?? Math.ceil(frame.width / shrink), side ?? Math.ceil(frame.height / shrink));
    return target;
  }

  drawPass(shader, target, valueOf, need) {
    const key = `${shader} ${need}`;
    if (!this.#passes.has(key)) {
      const source = this.sources[`${shader}.frag`];
      const whole = `// effect: ${this.#effect(need)}\n${this.sources["library.glsl"]}${source}${PASS_MAIN}`;
      this.#passes.set(key, new Pass(whole, this.uniformsOf(source)));
    }
    this.feed(this.#passes.get(key).uniforms, valueOf);
    this.#passes.get(key).draw(this.renderer, target);
  }

  uniformsOf(source) {
    const declared = [...source.matchAll(/^uniform (\w+) (\w+);$/gm)];
    return Object.fromEntries(declared.map(([, kind, name]) => [name, { kind, value: null }]));
  }

  feed(uniforms, valueOf) {
    for (const [name, uniform] of Object.entries(uniforms)) {
      uniform.value = uniform.kind === "float" ? Number(valueOf(name)) : (valueOf(name) ?? this.#black);
    }
  }

  #effect(need) {
    return this.chain.effects[need ?? ""];
  }
}

function table(numbers, width) {
  const rows = numbers.length / (4 * width);
  const texture = new THREE.DataTexture(new Float32Array(numbers), width, rows, THREE.RGBAFormat, THREE.FloatType);
  return Object.assign(texture, { needsUpdate: true });
}

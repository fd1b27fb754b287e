// Vertex light and scatters, as the attributes that shading.js reads.
import * as THREE from "three";

export class VertexLight {
  /** `colourScale` is the manifest's color_0_scale, if it has one. */
  static async of(mesh, node, parser, colourScale) {
    const scatter = node.extensions?.EXT_mesh_gpu_instancing?.attributes;
    const own = scatter ? await makeInstanced(mesh, scatter, parser) : mesh.geometry.attributes;
    const lights = scatter ? [own._prelight_color] : [own._prelight_0, own._prelight_1, own._prelight_2];
    if (lights.includes(undefined)) {
      throw new Error(`"${node.name}" has lost its vertex light. Use the scene.glb that Prelight wrote.`);
    }
    if (colourScale && scatter) mesh.instanceColor = null;
    else if (colourScale) keepPaintOnly(mesh.geometry, lights, colourScale);
    return new VertexLight(mesh.geometry, lights, own);
  }

  constructor(geometry, lights, { _prelight_row: rows, _prelight_sun: sun }) {
    // Copies, since equal accessors are shared and `show` writes to them.
    this.lights = lights.map((light) => light.clone());
    this.sun = (sun ?? rows)?.clone();
    this.rows = rows;
    this.lights.forEach((light, k) => geometry.setAttribute(`corner_light${k}`, light));
    if (this.sun) geometry.setAttribute("corner_sun", this.sun);
  }

  /** Takes what Mix.vertices gives. */
  show({ values, sun }) {
    const { lights, rows } = this;
    const meanOf = 3 / lights.length;
    for (const light of lights) light.array.fill(0);
    for (let i = 0; i < rows.count; i++) {
      const row = rows.array[i];
      this.sun.array[i] = sun[row];
      for (let k = 0; k < 9; k++) {
        lights[Math.floor(k / 3) % lights.length].array[3 * i + (k % 3)] += values[9 * row + k] / meanOf;
      }
    }
    for (const attribute of [...lights, this.sun]) attribute.needsUpdate = true;
  }
}

/** Scatters of one prototype share their vertices, but not their instances' light. */
async function makeInstanced(mesh, accessors, parser) {
  const shared = mesh.geometry;
  mesh.geometry = new THREE.BufferGeometry().setIndex(shared.index);
  for (const [name, attribute] of Object.entries(shared.attributes)) {
    if (!name.startsWith("_")) mesh.geometry.setAttribute(name, attribute);
  }
  const own = {};
  for (const [name, index] of Object.entries(accessors)) {
    const { array, itemSize } = await parser.getDependency("accessor", index);
    own[name.toLowerCase()] = new THREE.InstancedBufferAttribute(array, itemSize);
  }
  return own;
}

/** With the option vertex_colors, COLOR_0 holds the light as well, which must not count twice. */
function keepPaintOnly(geometry, lights, scale) {
  const colours = geometry.attributes.color.clone();
  colours.array.forEach((lit, i) => {
    const flat = (lights[0].array[i] + lights[1].array[i] + lights[2].array[i]) / 3;
    colours.array[i] = flat ? (lit * scale) / flat : 1;
  });
  geometry.setAttribute("color", colours);
}

// One light set at given gains: the parts to add up, and their sums for vertices, probes and the sun.
import * as THREE from "three";

const ROW = 9;
const PROBE_ENTRIES = 7;

export class Mix {
  /** `set` is the manifest or one of its sets. `gains` maps a group's name to RGB. */
  constructor(folder, set, gains) {
    Object.assign(this, { folder, set });
    const groups = (set.groups ?? []).map((light) => ({ light, gain: gains.get(light.name) ?? light.gain }));
    /** As exported, the set's own files hold the sum, and no group's are fetched. */
    this.isAsExported = groups.every(({ light, gain }) => gain.every((factor, c) => factor === light.gain[c]));
    this.parts = this.isAsExported ? [{ light: set, gain: [1, 1, 1] }] : groups;
  }

  #partsWith(key) {
    return this.parts.filter(({ light }) => light[key]).map(({ light, gain }) => [light[key], gain]);
  }

  /** Irradiance, as RGB. */
  sun() {
    const suns = this.#partsWith("sun");
    return [0, 1, 2].map((c) => suns.reduce((sum, [sun, gain]) => sum + sun.irradiance[c] * gain[c], 0));
  }

  /** For each row, nine values and the sun's visibility. */
  async vertices() {
    const sun = await this.folder.array(this.set.vertices.sun_visibility);
    const values = new Float32Array(ROW * sun.length);
    for (const [part, gain] of this.#partsWith("vertices")) {
      const own = await this.folder.array(part.values);
      const rows = part.rows && (await this.folder.array(part.rows));
      for (let i = 0; i < own.length; i++) {
        values[rows ? ROW * rows[Math.floor(i / ROW)] + (i % ROW) : i] += own[i] * gain[i % 3];
      }
    }
    return { values, sun };
  }

  /** The table of "probes", "reflections" or "hemispheres" as a texture, or null. */
  async table(key, entry = this.set[key]) {
    if (!entry) return null;
    let table = await this.folder.array(entry.table);
    if (!this.isAsExported && key in TABLES) {
      const [first, channelOf] = [4 * TABLES[key].firstLight(table), TABLES[key].channelOf];
      table = table.map((value, i) => (i < first || channelOf(i - first) === 3 ? value : 0));
      for (const [part, gain] of this.#partsWith(key)) {
        const own = await this.folder.array(part.table);
        const factors = [...gain, 0];
        for (let i = first; i < table.length; i++) table[i] += own[i] * factors[channelOf(i - first)];
      }
    }
    const [height, width] = entry.table.shape;
    const texture = new THREE.DataTexture(table, width, height, THREE.RGBAFormat, THREE.FloatType);
    return Object.assign(texture, { needsUpdate: true });
  }
}

// Where a table's light begins, and the colour of each number from there on: 3 is not light.
const TABLES = {
  probes: {
    firstLight: (table) => table[7],
    channelOf: (i) => (i % (4 * PROBE_ENTRIES) < 24 ? (i % (4 * PROBE_ENTRIES)) >> 3 : i % 4),
  },
  reflections: { firstLight: (table) => 1 + 5 * table[0], channelOf: (i) => i % 4 },
};

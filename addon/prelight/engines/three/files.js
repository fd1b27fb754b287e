// Reads an export's files. docs/export.md gives their layouts.
import * as THREE from "three";

const NEWEST_VERSION = 2;
const DDS_HEADER = 148;
const EXR_CHUNK_LINES = 16;
const HALF_ONE = 0x3c00;

export class Folder {
  /** The bytes of lightmaps, masks and MI maps that have been fetched. */
  mapBytes = 0;
  #buffers = new Map();

  constructor(url, renderer) {
    this.url = new URL(String(url).replace(/\/?$/, "/"), document.baseURI);
    this.renderer = renderer;
  }

  async bytes(name) {
    const response = await fetch(new URL(encodeURIComponent(name), this.url));
    if (!response.ok) {
      throw new Error(`${name} is missing (HTTP ${response.status}). Export again, and copy the whole folder.`);
    }
    return response.arrayBuffer();
  }

  async manifest() {
    const manifest = JSON.parse(new TextDecoder().decode(await this.bytes("manifest.json")));
    if (manifest.format !== "prelight") throw new Error("manifest.json is not from a Prelight export.");
    if (!(manifest.version <= NEWEST_VERSION)) {
      throw new Error(
        `The export has format version ${manifest.version}, and this loader reads up to ${NEWEST_VERSION}. ` +
          "Take the loader from the Prelight that wrote it.",
      );
    }
    return manifest;
  }

  /** A view of a file that is fetched once: copy it before changing it. */
  async array({ file, offset, type, shape }) {
    if (!this.#buffers.has(file)) this.#buffers.set(file, await this.bytes(file));
    const Values = type === "uint32" ? Uint32Array : Float32Array;
    return new Values(this.#buffers.get(file), offset, shape.reduce((count, size) => count * size));
  }

  /** One level of a map, as it is encoded. */
  async texture(map, level = 0) {
    const name = level ? map.mips[level - 1] : map.file;
    const bytes = await this.bytes(name);
    this.mapBytes += bytes.byteLength;
    try {
      const texture = await this.#read(bytes, map.encoding);
      const filters = { magFilter: THREE.LinearFilter, minFilter: THREE.LinearFilter };
      return Object.assign(texture, filters, { flipY: false, generateMipmaps: false, needsUpdate: true });
    } catch (cause) {
      throw new Error(`Cannot read ${name}: ${cause.message}`, { cause });
    }
  }

  async #read(bytes, encoding) {
    if (encoding === "exr_half") return readExr(bytes);
    if (encoding.startsWith("png_")) {
      const asStored = { premultiplyAlpha: "none", colorSpaceConversion: "none" };
      const texture = new THREE.Texture(await createImageBitmap(new Blob([bytes]), asStored));
      return Object.assign(texture, { format: encoding === "png_grey" ? THREE.RedFormat : THREE.RGBAFormat });
    }
    const [height, width] = new Uint32Array(bytes, 12, 2);
    if (encoding === "dds_half") return halves(new Uint16Array(bytes, DDS_HEADER, 4 * width * height), width, height);
    if (!this.renderer.extensions.has("EXT_texture_compression_bptc")) {
      throw new Error("this GPU has no BC6H. Export with another encoding.");
    }
    const data = new Uint8Array(bytes, DDS_HEADER, 16 * Math.ceil(width / 4) * Math.ceil(height / 4));
    return new THREE.CompressedTexture([{ data, width, height }], width, height, THREE.RGB_BPTC_UNSIGNED_Format);
  }
}

function halves(texels, width, height) {
  return new THREE.DataTexture(texels, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
}

/** Only the EXR that Prelight writes: scan lines of half channels, zipped. */
async function readExr(buffer) {
  const bytes = new Uint8Array(buffer);
  const view = new DataView(buffer);
  let at = 8;
  const int = (place) => view.getInt32(place, true);
  const word = () => new TextDecoder().decode(bytes.subarray(at, (at = bytes.indexOf(0, at) + 1) - 1));
  if (int(0) !== 20000630) throw new Error("it is not an EXR file.");

  const starts = {};
  for (let name; (name = word()); at += 4 + view.getUint32(at, true)) {
    word();
    starts[name] = at + 4;
    if (starts[name] <= 8) throw new Error("its header is cut short.");
  }
  const firstChunk = int(at);
  const [left, top, right, bottom] = [0, 4, 8, 12].map((offset) => int(starts.dataWindow + offset));
  const [width, height] = [right - left + 1, bottom - top + 1];
  const channels = [];
  for (at = starts.channels; bytes[at]; at += 16) channels.push("RGBA".indexOf(word()));

  const texels = new Uint16Array(4 * width * height).fill(HALF_ONE);
  const readChunk = async (start) => {
    const first = int(start) - top;
    const lines = Math.min(EXR_CHUNK_LINES, height - first);
    const stored = new Uint8Array(buffer, start + 8, int(start + 4));
    const isZipped = stored.length < 2 * lines * width * channels.length;
    const values = isZipped ? await unzip(stored) : new Uint16Array(stored.slice().buffer);
    for (let line = first, from = 0; line < first + lines; line++) {
      for (const channel of channels) {
        for (let x = 0; x < width; x++) texels[4 * (line * width + x) + channel] = values[from++];
      }
    }
  };
  const chunks = [];
  for (at = firstChunk; chunks.length * EXR_CHUNK_LINES < height; at += 8 + int(at + 4)) chunks.push(at);
  await Promise.all(chunks.map(readChunk));
  return halves(texels, width, height);
}

/** A chunk holds the differences between its bytes, with all low bytes before all high ones. */
async function unzip(stored) {
  const stream = new Blob([stored]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  for (let i = 1; i < bytes.length; i++) bytes[i] += bytes[i - 1] - 128;
  const values = new Uint16Array(bytes.length / 2);
  for (let i = 0; i < values.length; i++) values[i] = bytes[i] | (bytes[values.length + i] << 8);
  return values;
}

// Draws the scene into a linear float frame, and shows that through one last pass.
import * as THREE from "three";

/** Runs a fragment shader over a whole target. Its varying `place` runs from 0 to 1. */
export class Pass {
  static #camera = new THREE.Camera();
  #sheet;

  constructor(fragmentShader, uniforms) {
    const vertexShader = `
      varying vec2 place;
      void main() { place = uv; gl_Position = vec4(position.xy, 0.0, 1.0); }`;
    const material = new THREE.ShaderMaterial({ vertexShader, fragmentShader, uniforms, depthTest: false });
    this.#sheet = Object.assign(new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material), { frustumCulled: false });
    this.uniforms = uniforms;
  }

  /** A `target` of null is the canvas. */
  draw(renderer, target) {
    renderer.setRenderTarget(target);
    renderer.render(this.#sheet, Pass.#camera);
  }
}

export class Display {
  /** Scene-linear radiance, with its depth. */
  frame = new THREE.WebGLRenderTarget(1, 1, {
    type: THREE.HalfFloatType,
    samples: 4,
    depthTexture: new THREE.DepthTexture(1, 1),
  });
  stops = 0;
  /** The Game view, if the export has one, and the target with its last picture. */
  game = null;
  picture = this.frame;
  #last = new Pass(
    `uniform sampler2D frame;
    varying vec2 place;
    void main() {
      gl_FragColor = vec4(texture(frame, place).rgb, 1.0);
      #include <tonemapping_fragment>
      #include <colorspace_fragment>
    }`,
    { frame: { value: this.frame.texture } },
  );

  constructor(renderer) {
    this.renderer = renderer;
  }

  draw(scene, camera, seconds = 0) {
    const { renderer, frame } = this;
    const game = this.game?.isShown ? this.game : null;
    frame.setSize(...renderer.getDrawingBufferSize(new THREE.Vector2()));
    if (game) {
      this.picture = game.draw(scene, camera, frame, seconds, this.stops);
    } else {
      renderer.setRenderTarget((this.picture = frame));
      renderer.render(scene, camera);
    }
    renderer.toneMapping = game?.values.tone_curve ? THREE.NoToneMapping : THREE.AgXToneMapping;
    renderer.toneMappingExposure = game ? 1 : 2 ** this.stops;
    this.#last.uniforms.frame.value = this.picture.texture;
    this.#last.draw(renderer, null);
  }
}

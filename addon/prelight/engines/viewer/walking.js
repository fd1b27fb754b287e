// The camera and the figure, moved by mouse and keys.
import * as THREE from "three";

const METRES_A_SECOND = 3;
const RADIANS_A_PIXEL = 0.004;
const UP = new THREE.Vector3(0, 1, 0);

export class Walk {
  camera = new THREE.PerspectiveCamera();
  #held = new Set();
  #fov;

  constructor(canvas, level) {
    const { camera: given, metres_per_unit: metres } = level.manifest;
    const { center, radius } = new THREE.Box3().setFromObject(level.scene).getBoundingSphere(new THREE.Sphere());
    const { camera } = this;
    Object.assign(this, { level, metre: 1 / metres, figure: makeFigure(1 / metres) });
    this.#fov = given?.fov ?? 1.2;
    camera.rotation.order = "YXZ";
    camera.position.fromArray(given?.position ?? [radius, radius, 1.4 * radius]).add(given ? new THREE.Vector3() : center);
    camera.lookAt(given ? new THREE.Vector3(...given.forward).add(camera.position) : center);
    camera.far = 4 * (Math.max(radius, this.metre) + camera.position.distanceTo(center));
    camera.near = Math.min(0.1 * this.metre, camera.far / 1000);

    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => event.buttons && this.#look(event));
    canvas.addEventListener("keydown", (event) => this.#held.add(event.code));
    canvas.addEventListener("keyup", (event) => this.#held.delete(event.code));
    canvas.addEventListener("blur", () => this.#held.clear());
    canvas.focus();
  }

  /** The manifest's field of view lies across the longer side. */
  fit(aspect) {
    const radians = 2 * Math.atan(Math.tan(this.#fov / 2) / Math.max(aspect, 1));
    Object.assign(this.camera, { aspect, fov: THREE.MathUtils.radToDeg(radians) }).updateProjectionMatrix();
  }

  step(seconds) {
    const axis = (more, less) => this.#held.has(more) - this.#held.has(less);
    const isRunning = this.#held.has("ShiftLeft") || this.#held.has("ShiftRight");
    const stride = seconds * METRES_A_SECOND * this.metre * (isRunning ? 4 : 1);
    const way = (...along) => new THREE.Vector3(...along).applyAxisAngle(UP, this.camera.rotation.y);
    this.camera.position.addScaledVector(way(axis("KeyD", "KeyA"), axis("KeyE", "KeyQ"), axis("KeyS", "KeyW")), stride);
    const steered = way(axis("ArrowRight", "ArrowLeft"), 0, axis("ArrowDown", "ArrowUp"));
    if (steered.lengthSq()) this.#stand(this.figure.position.addScaledVector(steered, stride), this.metre);
  }

  /** Stands the figure in view: a few steps ahead, and short of whatever is in the way. */
  summon() {
    const { position } = this.camera;
    const ahead = this.camera.getWorldDirection(new THREE.Vector3());
    const free = this.#hit(position, ahead)?.distance ?? Infinity;
    const distance = ahead.y < -0.3 && free < Infinity ? 0.9 * free : Math.min(5 * this.metre, 0.7 * free);
    this.#stand(this.figure.position.copy(position).addScaledVector(ahead, distance), 0);
  }

  #stand(feet, climb) {
    const floor = this.#hit(feet.clone().addScaledVector(UP, climb), UP.clone().negate());
    if (floor) feet.copy(floor.point);
  }

  #hit(from, direction) {
    return new THREE.Raycaster(from, direction).intersectObject(this.level.scene)[0];
  }

  #look({ movementX, movementY }) {
    const { rotation } = this.camera;
    rotation.y -= movementX * RADIANS_A_PIXEL;
    rotation.x = THREE.MathUtils.clamp(rotation.x - movementY * RADIANS_A_PIXEL, -Math.PI / 2, Math.PI / 2);
  }
}

function makeFigure(metre) {
  const material = new THREE.MeshStandardMaterial({ color: 0xe0e0e0, roughness: 0.5 });
  const body = new THREE.CapsuleGeometry(0.24, 0.9, 8, 24).translate(0, 0.69, 0);
  const head = new THREE.SphereGeometry(0.17, 24, 16).translate(0, 1.57, 0);
  const figure = new THREE.Group().add(new THREE.Mesh(body, material), new THREE.Mesh(head, material));
  figure.scale.setScalar(metre);
  return figure;
}

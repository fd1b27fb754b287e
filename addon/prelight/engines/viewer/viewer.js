// The page of `prelight view`.
import * as THREE from "three";
import { loadLevel } from "../three/prelight.js";
import { addChoice, addSlider, addSwitch } from "./controls.js";
import { Display } from "./display.js";
import { loadGame } from "./game.js";
import { Walk } from "./walking.js";

const LONGEST_STEP_SECONDS = 0.1;

/** `fail` shows a message. Resolves after the first frame, with what a script in the console may want. */
export async function start(fail) {
  const canvas = document.querySelector("canvas");
  const renderer = new THREE.WebGLRenderer({ canvas });
  const level = await loadLevel("/level/", renderer);
  const [display, walk] = [new Display(renderer), new Walk(canvas, level)];
  const scene = new THREE.Scene().add(level.scene);
  scene.background = new THREE.Color(0x8c9bb0);
  level.onError = (error) => fail(error.message);
  if (level.hasProbes) {
    level.lightByProbes(walk.figure, { rim_light: 0.5 });
    scene.add(walk.figure);
    walk.summon();
  }
  if (level.manifest.game) display.game = await loadGame(renderer, level, level.manifest.game, fail);
  addControls(document.querySelector("#controls"), level, display, walk);

  const fit = () => {
    renderer.setPixelRatio(devicePixelRatio);
    renderer.setSize(innerWidth, innerHeight, false);
    walk.fit(innerWidth / innerHeight);
  };
  addEventListener("resize", fit);
  fit();
  display.draw(scene, walk.camera);
  const firstBytes = level.folder.mapBytes;

  let before = performance.now();
  const draw = () => {
    const now = performance.now();
    const seconds = Math.min((now - before) / 1000, LONGEST_STEP_SECONDS);
    before = now;
    walk.step(seconds);
    level.update(walk.camera);
    display.draw(scene, walk.camera, seconds);
    document.querySelector("#status").textContent = status(level, firstBytes);
  };
  renderer.setAnimationLoop(draw);
  return { renderer, scene, level, display, walk, draw, firstBytes };
}

function addControls(panel, level, display, walk) {
  const groups = document.createElement("div");
  // A slider scales the group's tint as it was exported.
  const tints = new Map();
  const addGroups = () => {
    groups.replaceChildren();
    for (const { name, gain } of level.groups) {
      const strength = Math.max(...gain);
      if (!tints.has(name)) tints.set(name, strength ? gain.map((factor) => factor / strength) : [1, 1, 1]);
      const dim = (to) => level.setGain(name, tints.get(name).map((factor) => factor * to)).catch(level.onError);
      addSlider(groups, name, [0, Math.max(2, strength)], strength, dim);
    }
  };
  if (display.game) addSwitch(panel, "Game view", display.game.isOn, (isOn) => (display.game.isOn = isOn));
  addSlider(panel, "Exposure", [-6, 6], 0, (stops) => (display.stops = stops));
  if (level.sets.length > 1) {
    addChoice(panel, "Light set", level.sets, (name) => level.switchSet(name).then(addGroups, level.onError));
  }
  panel.append(groups);
  addGroups();
  addSwitch(panel, "Mip levels", false, (isOn) => (level.showsLevels = isOn));
  if (level.hasProbes) addSwitch(panel, "Figure", true, (isOn) => (walk.figure.visible = isOn) && walk.summon());
}

function status({ manifest, folder }, firstBytes) {
  const megabytes = (bytes) => `${(bytes / 1e6).toFixed(2)} MB`;
  const streams = manifest.pages.every(({ maps }) => maps.light.mips?.length);
  return [
    `Maps: ${megabytes(folder.mapBytes)}, ${megabytes(firstBytes)} of it for the first frame.`,
    streams ? "" : "Bake with two mip levels to stream them.",
    manifest.outdated ? "The bake is older than the scene." : "",
  ].join(" ");
}

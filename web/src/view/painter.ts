// @ts-types="@types/three"
import * as THREE from "three";
import type { Decoded } from "../frames.ts";
import { light, themeColor } from "../theme.ts";
import { Batch } from "./batch.ts";
import { type Drawn, fill } from "./fill.ts";
import { arrows, lines, points } from "./shaders.ts";
import { bars, rocks, surface } from "./solids.ts";
import { DASH_PERIOD, FIELD_OF_VIEW, NEAR_PLANE, NOMINAL_SIZE, SIZE_POWER } from "./style.ts";

const shaders = { arrows, lines, points, bars, rocks, surface };

/** Draws frames on a canvas. */
export class Painter {
  readonly camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW);
  readonly target = new THREE.Vector3();
  readonly size = new THREE.Vector2(1, 1);
  #renderer: THREE.WebGLRenderer;
  #scene = new THREE.Scene();
  #batches: Batch[] = [];
  #dashed: Batch[] = [];
  #wide = 1;
  #night = false;
  #shared = {
    viewport: { value: new THREE.Vector2() },
    pixel: { value: 1 },
    density: { value: 1 },
    home: { value: 1 },
    time: { value: 0 },
    coasted: { value: 0 },
    light: { value: false },
  };

  constructor(readonly canvas: HTMLCanvasElement) {
    this.#renderer = new THREE.WebGLRenderer({ canvas });
    this.camera.up.set(0, 0, 1);
    this.#shared.home.value = 1 / Math.tan(THREE.MathUtils.degToRad(FIELD_OF_VIEW / 2));
  }

  resize(width: number, height: number, density: number): void {
    this.size.set(width, height);
    this.#renderer.setDrawingBufferSize(width, height, density);
    this.#renderer.getDrawingBufferSize(this.#shared.viewport.value);
    this.#shared.pixel.value = density * (Math.min(width, height) / NOMINAL_SIZE) ** SIZE_POWER;
    this.#shared.density.value = density;
    this.camera.aspect = width / height;
    this.#fit();
  }

  /** It takes in one radius up and down, and `wide` of them to each side. */
  #fit(): void {
    this.camera.zoom = Math.min(this.camera.aspect / this.#wide, 1);
  }

  /** Frames the unit sphere, `tilt` degrees from straight above and `turn` round from the south. */
  lookFrom({ tilt, turn }: { tilt: number; turn: number }, margin = 1): void {
    const angle = Math.max(THREE.MathUtils.degToRad(tilt), 1e-5);
    this.target.set(0, 0, 0);
    this.camera.position.set(0, -Math.sin(angle), Math.cos(angle));
    this.camera.position.applyAxisAngle(this.camera.up, THREE.MathUtils.degToRad(turn));
    this.camera.position.multiplyScalar(margin * this.#shared.home.value);
    this.camera.lookAt(this.target);
  }

  /** The radii that it takes in about the target. */
  get reach(): number {
    return this.camera.position.distanceTo(this.target) / this.#shared.home.value;
  }

  /** The length of a CSS pixel at the distance of the target. */
  get pixelLength(): number {
    return 2 * this.reach / (this.camera.zoom * this.size.y);
  }

  load(frame: Decoded): void {
    const height = (layer: Drawn) =>
      "above" in layer
        ? (layer.above ? 2 : 0)
        : layer.kind === "points" || layer.kind === "rocks"
        ? 1
        : -1;
    this.#shared.time.value = frame.time;
    [this.#wide, this.#night] = [frame.picture.wide, frame.picture.night];
    this.#fit();
    const layers = frame.picture.layers.filter((layer) => layer.kind !== "labels")
      .sort((a, b) => height(a) - height(b));
    this.#dashed = [];
    layers.forEach((layer, index) => {
      if (this.#batches[index]?.shader !== shaders[layer.kind]) {
        this.#batches[index]?.dispose();
        this.#batches[index] = new Batch(shaders[layer.kind], this.#shared);
        this.#batches[index].mesh.renderOrder = index;
        this.#scene.add(this.#batches[index].mesh);
      }
      const batch = this.#batches[index];
      fill(batch, layer, frame);
      if (layer.kind === "lines" && layer.style === "dashed") this.#dashed.push(batch);
    });
    for (const spare of this.#batches.splice(layers.length)) spare.dispose();
  }

  /** `coasted` is the simulated time since the frame, for the layers that move on alone. */
  render(coasted = 0): void {
    this.#shared.coasted.value = coasted;
    const distance = this.camera.position.distanceTo(this.target);
    this.camera.near = distance * NEAR_PLANE;
    this.camera.far = distance * 2000;
    this.camera.updateProjectionMatrix();
    const pale = this.#shared.light.value = light.peek() && !this.#night;
    // In powers of two, so that dashes don't crawl during a zoom.
    const dash = 2 ** Math.round(Math.log2(DASH_PERIOD * this.pixelLength));
    for (const batch of this.#dashed) batch.set({ dash });
    for (const { mesh: { material } } of this.#batches) {
      // Glows add up as on a screen: toward white, but never clipping to it.
      const shining = material.uniforms.glow?.value && !pale;
      material.blendDst = shining ? THREE.OneMinusSrcColorFactor : THREE.OneMinusSrcAlphaFactor;
    }
    this.#renderer.setClearColor(themeColor(this.#night ? "night" : "sky"));
    this.#renderer.render(this.#scene, this.camera);
  }

  /** Where a point shows, in CSS pixels from the top left, or null behind the camera. */
  onScreen(values: ArrayLike<number>, offset: number): THREE.Vector2 | null {
    const p = new THREE.Vector3().fromArray(values, offset).project(this.camera);
    return Math.abs(p.z) > 1
      ? null
      : new THREE.Vector2(1 + p.x, 1 - p.y).multiply(this.size).divideScalar(2);
  }
}

// @ts-types="@types/three"
import * as THREE from "three";
import type { Decoded } from "../frames.ts";
import type { ArrowsLayer, LinesLayer, PointsLayer } from "../protocol.ts";
import { light, themeColor } from "../theme.ts";
import { Batch } from "./batch.ts";
import * as shaders from "./shaders.ts";

const FIELD_OF_VIEW = 30;
const MOST_HAZES = 3500;
const NOMINAL_SIZE = 800; // Sizes in pixels are for a picture this high.

/** Draws frames on a canvas. The lab's view and the gallery's pictures both use it. */
export class Painter {
  readonly camera = new THREE.PerspectiveCamera(FIELD_OF_VIEW);
  readonly target = new THREE.Vector3();
  readonly size = new THREE.Vector2(1, 1);
  #renderer: THREE.WebGLRenderer;
  #scene = new THREE.Scene();
  #batches: Batch[] = [];
  #dashed: Batch[] = [];
  #shared = {
    viewport: { value: new THREE.Vector2() },
    pixel: { value: 1 },
    density: { value: 1 },
    home: { value: 1 },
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
    this.#shared.pixel.value = density * (Math.min(width, height) / NOMINAL_SIZE) ** 0.65;
    this.#shared.density.value = density;
    this.camera.aspect = width / height;
    this.camera.zoom = Math.min(this.camera.aspect, 1);
  }

  /** Frames the unit sphere, `tilt` degrees from straight above. */
  lookFrom(tilt: number, margin = 1): void {
    const angle = Math.max(THREE.MathUtils.degToRad(tilt), 1e-5);
    this.target.set(0, 0, 0);
    this.camera.position.set(0, -Math.sin(angle), Math.cos(angle));
    this.camera.position.multiplyScalar(margin * this.#shared.home.value);
    this.camera.lookAt(this.target);
  }

  /** The length of a CSS pixel at the distance of the target. */
  get pixelLength(): number {
    const distance = this.camera.position.distanceTo(this.target);
    return 2 * distance / (this.#shared.home.value * this.camera.zoom * this.size.y);
  }

  load(frame: Decoded): void {
    const height = (layer: PointsLayer | LinesLayer | ArrowsLayer) =>
      layer.kind === "points" ? 1 : layer.above ? 2 : 0;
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
      if (layer.kind === "points") fillPoints(batch, layer, frame);
      else if (layer.kind === "arrows") fillArrows(batch, layer, frame);
      else fillLines(batch, layer, frame);
      if (layer.kind === "lines" && layer.style === "dashed") this.#dashed.push(batch);
    });
    for (const spare of this.#batches.splice(layers.length)) spare.dispose();
  }

  render(): void {
    const distance = this.camera.position.distanceTo(this.target);
    this.camera.near = distance / 200;
    this.camera.far = distance * 2000;
    this.camera.updateProjectionMatrix();
    this.#shared.light.value = light.peek();
    // In powers of two, so that dashes don't crawl during a zoom.
    const dash = 2 ** Math.round(Math.log2(10 * this.pixelLength));
    for (const batch of this.#dashed) batch.set({ dash });
    for (const { mesh: { material } } of this.#batches) {
      // Glows add up as on a screen: toward white, but never clipping to it.
      const shining = material.uniforms.glow.value && !light.peek();
      material.blendDst = shining ? THREE.OneMinusSrcColorFactor : THREE.OneMinusSrcAlphaFactor;
    }
    this.#renderer.setClearColor(themeColor("sky"));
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

function fillPoints(batch: Batch, layer: PointsLayer, frame: Decoded): void {
  const count = layer.data.count / 8,
    washed = layer.style === "ink" && frame.picture.flat ? count : 0;
  batch.items(count, count + washed).set(frame.floats(layer.data));
  const hazeEvery = Math.ceil(count / MOST_HAZES) | 1;
  batch.set({ opacity: layer.opacity, glow: layer.style === "glow", hazeEvery, washed });
  batch.mesh.material.depthTest = layer.style !== "glow" && !frame.picture.flat;
}

function fillArrows(batch: Batch, layer: ArrowsLayer, frame: Decoded): void {
  const ends = frame.floats(layer.data), items = batch.items(ends.length / 6);
  for (let i = 0; i < ends.length / 3; i++) items.set(ends.subarray(3 * i, 3 * i + 3), 4 * i);
  batch.set({ paint: layer.color });
}

function fillLines(batch: Batch, layer: LinesLayer, frame: Decoded): void {
  const position = frame.floats(layer.position), color = frame.floats(layer.color);
  const count = position.length / 3, items = batch.items(count), last = layer.points - 1;
  let along = 0;
  for (let i = 0; i < count; i++) {
    const place = i % layer.points, line = (i - place) / layer.points;
    let step = 0;
    for (let k = 0; k < 3; k++) {
      items[8 * i + k] = position[3 * i + k];
      items[8 * i + 4 + k] = color[3 * line + k];
      step += (position[3 * i + k] - position[3 * i + k - 3]) ** 2;
    }
    const opacity = layer.style === "trail" && last ? (place / last) ** 1.1 : 1;
    items[8 * i + 3] = place === last ? -opacity : opacity;
    if (place && layer.leap && step > layer.leap ** 2) items[8 * i - 5] = -1;
    items[8 * i + 7] = along = place ? along + Math.sqrt(step) : 0;
  }
  batch.set({ opacity: layer.opacity, width: layer.width, dash: 0 });
}

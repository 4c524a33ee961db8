import { signal } from "@preact/signals";
// @ts-types="@types/three"
import * as THREE from "three";
// @ts-types="@types/three/examples/jsm/controls/OrbitControls.d.ts"
import { OrbitControls } from "three/examples/jsm/controls/OrbitControls.js";
import type { Decoded } from "../frames.ts";
import type { MoveCamera, UseTool } from "../protocol.ts";
import { drawLabels, type Placed } from "./labels.ts";
import { Painter } from "./painter.ts";
import { MARGIN } from "./style.ts";

const LONGEST_COAST = 0.25; // seconds that rocks fly on without a new frame
const PICK_PIXELS = 14;
const REPORT_MS = 80; // between reports of the camera's place

export type Point = [number, number, number];

/** The live picture, with a camera that the viewer moves. */
export class Viewport {
  /** The simulation's length that one CSS pixel spans. */
  readonly pixelLength = signal(0);
  onMove?: (camera: Omit<MoveCamera, "type">) => void;
  #watchers = new Set<(labels: Placed[]) => void>();
  #reported = "";
  #reporting = false;
  #painter: Painter;
  #orbit: OrbitControls;
  #frame?: Decoded;
  #focus: THREE.Vector3 | null = null;
  #following?: string;
  #usingTool = false;
  #pending = false;
  #arrived = 0;

  constructor(readonly canvas: HTMLCanvasElement, private labels: HTMLElement) {
    const painter = this.#painter = new Painter(canvas);
    this.#orbit = new OrbitControls(painter.camera, canvas);
    Object.assign(this.#orbit, { target: painter.target, minDistance: 1e-4, maxDistance: 1e6 });
    this.#orbit.addEventListener("change", () => this.redraw());
    canvas.addEventListener("webglcontextrestored", () => this.redraw());
    new ResizeObserver(() => {
      if (!canvas.clientWidth || !canvas.clientHeight) return;
      painter.resize(canvas.clientWidth, canvas.clientHeight, Math.min(devicePixelRatio, 2));
      this.#draw();
    }).observe(canvas);
  }

  /** A new focus moves to the middle of the picture; the viewer may then pan away from it. */
  show(frame: Decoded, left: MoveCamera | null): void {
    const returning = !this.#frame && left;
    const first = frame.epoch !== this.#frame?.epoch ||
      frame.picture.flat !== this.#frame?.picture.flat;
    if (!first) this.zoom(this.#frame!.picture.reach / frame.picture.reach);
    this.#frame = frame;
    if (first) {
      this.#focus = null;
      this.home();
    }
    if (returning) this.#place(returning);
    const { name: following, position } = frame.picture.focus ?? {};
    const focus = position ? new THREE.Vector3().fromArray(position) : null;
    if (focus) {
      const from = following === this.#following && this.#focus || this.#painter.target;
      const shift = focus.clone().sub(from);
      this.#painter.target.add(shift);
      this.#painter.camera.position.add(shift);
    }
    this.#focus = focus;
    this.#following = following;
    this.#orbit.zoomToCursor = !focus;
    this.#painter.load(frame);
    this.#arrived = performance.now();
    this.#orbit.enabled = !frame.picture.locked;
    if (!this.#pending) this.#draw();
  }

  home(): void {
    if (!this.#frame) return;
    this.#painter.lookFrom(this.#frame.picture, MARGIN * this.#frame.picture.reach);
    if (this.#focus) {
      this.#painter.target.add(this.#focus);
      this.#painter.camera.position.add(this.#focus);
    }
    this.useTool(this.#usingTool);
    this.#orbit.update();
    this.redraw();
  }

  #place({ target, reach, tilt, turn }: MoveCamera): void {
    this.#painter.lookFrom({ tilt, turn }, MARGIN * reach);
    this.#painter.target.fromArray(target);
    this.#painter.camera.position.add(this.#painter.target);
    this.#orbit.update();
  }

  /** A tool takes over the first button and the first finger. */
  useTool(using: boolean): void {
    const flat = this.#frame?.picture.flat;
    this.#usingTool = using;
    this.#orbit.enableRotate = !flat;
    this.#orbit.mouseButtons.LEFT = using ? null : flat ? THREE.MOUSE.PAN : THREE.MOUSE.ROTATE;
    this.#orbit.touches.ONE = using ? null : flat ? THREE.TOUCH.PAN : THREE.TOUCH.ROTATE;
  }

  nudge(right: number, up: number, pan: boolean): void {
    if (!this.#orbit.enabled) return;
    if (pan || this.#frame?.picture.flat) return this.#orbit.pan(-40 * right, 40 * up);
    this.#orbit.rotateLeft(-0.1 * right);
    this.#orbit.rotateUp(0.1 * up);
  }

  get sight(): Pick<UseTool, "eye" | "axes" | "pixel"> {
    const { camera, pixelLength: pixel } = this.#painter;
    const axis = (k: number) =>
      new THREE.Vector3().setFromMatrixColumn(camera.matrixWorld, k).toArray();
    return { eye: camera.position.toArray(), axes: [axis(0), axis(1), axis(2)], pixel };
  }

  /** `watcher` is called now and after each drawing, while the canvas can still be read. */
  watch(watcher: (labels: Placed[]) => void): () => void {
    this.#watchers.add(watcher);
    this.#draw();
    return () => this.#watchers.delete(watcher);
  }

  #report(): void {
    if (this.#reporting) return;
    this.#reporting = true;
    setTimeout(() => {
      this.#reporting = false;
      const { camera, target, reach } = this.#painter;
      const { x, y, z } = camera.position.clone().sub(target), degrees = 180 / Math.PI;
      const tidy = (value: number) => Number(value.toFixed(3));
      const place = {
        target: target.toArray(),
        reach: Number((reach / MARGIN).toPrecision(5)),
        tilt: tidy(degrees * Math.atan2(Math.hypot(x, y), z)),
        turn: tidy(degrees * Math.atan2(x, -y)),
        aspect: camera.aspect,
      };
      const { epoch, picture } = this.#frame!;
      const report = JSON.stringify([place, epoch, picture.radius, picture.flat]);
      if (report !== this.#reported) this.onMove?.(place);
      this.#reported = report;
    }, REPORT_MS);
  }

  zoom(factor: number): void {
    if (!this.#orbit.enabled || factor === 1) return;
    const { camera, target } = this.#painter;
    camera.position.lerp(target, 1 - 1 / factor);
    this.#orbit.update();
  }

  /** The id of the point nearest to a place on the screen, if one is near. */
  pick(x: number, y: number): number | undefined {
    const place = new THREE.Vector2(x, y), frame = this.#frame;
    let nearest = PICK_PIXELS, id;
    for (const layer of frame?.picture.layers ?? []) {
      if (layer.kind !== "points" || !layer.ids) continue;
      const data = frame!.floats(layer.data), ids = frame!.integers(layer.ids);
      for (let i = 0; i < ids.length; i++) {
        const radius = Math.max(data[8 * i + 3] / this.#painter.pixelLength, data[8 * i + 7] / 2);
        const gap = (this.#painter.onScreen(data, 8 * i)?.distanceTo(place) ?? Infinity) - radius;
        if (gap < nearest) [nearest, id] = [gap, ids[i]];
      }
    }
    return id;
  }

  /** The point under a place on the screen: in the world's plane, or at the camera's target. */
  unproject(x: number, y: number): Point {
    const { camera, target, size } = this.#painter, caster = new THREE.Raycaster();
    caster.setFromCamera(new THREE.Vector2(2 * x / size.x - 1, 1 - 2 * y / size.y), camera);
    const plane = new THREE.Plane(new THREE.Vector3(0, 0, 1));
    if (!this.#frame?.picture.flat) {
      plane.setFromNormalAndCoplanarPoint(camera.getWorldDirection(plane.normal), target);
    }
    return (caster.ray.intersectPlane(plane, new THREE.Vector3()) ?? target).toArray();
  }

  redraw(): void {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => this.#pending && this.#draw());
  }

  #draw(): void {
    this.#pending = false;
    if (!this.#frame) return;
    const { pace, picture } = this.#frame, waited = (performance.now() - this.#arrived) / 1000;
    this.#painter.render(pace * Math.min(waited, LONGEST_COAST));
    if (pace && waited < LONGEST_COAST && picture.layers.some(({ kind }) => kind === "rocks")) {
      this.redraw();
    }
    const labels = drawLabels(this.labels, this.#frame, this.#painter);
    this.pixelLength.value = picture.locked ? 0 : this.#painter.pixelLength * picture.radius;
    for (const watcher of this.#watchers) watcher(labels);
    this.#report();
  }
}

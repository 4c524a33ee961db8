import { signal } from "@preact/signals";
import { BAND, Captions } from "./captions.ts";
import { download } from "./download.ts";
import type { Experiment } from "./experiment.ts";
import { light, themeColor } from "./theme.ts";
import type { Viewport } from "./view/viewport.ts";

const FORMATS = ["video/mp4;codecs=avc1", "video/webm;codecs=vp9", "video/webm", "video/mp4"];
const LONGEST_MS = 10 * 60_000, THUMBNAIL = [640, 400];

/** Screenshots and recordings of the picture, with its labels and captions. */
export class Capture {
  readonly recording = signal(false);
  #recorder?: MediaRecorder;

  constructor(private viewport: Viewport, private experiment: Experiment) {}

  get #name(): string {
    return this.experiment.opened.value?.notes.title ?? "jostle";
  }

  /** A canvas that follows the picture until `stop` is called. */
  #mirror(): { canvas: HTMLCanvasElement; stop(): void } {
    const source = this.viewport.canvas, canvas = document.createElement("canvas");
    const pen = canvas.getContext("2d")!, captions = new Captions(pen, this.experiment);
    const bands = BAND + captions.below(source.clientWidth);
    const density = source.width / source.clientWidth;
    // Video encoders want even sides.
    [canvas.width, canvas.height] = [source.width & ~1, source.height + bands * density & ~1];
    const stop = this.viewport.watch((labels) => {
      pen.resetTransform();
      pen.fillStyle = themeColor("sky");
      pen.fillRect(0, 0, canvas.width, canvas.height);
      const { clientWidth: width, clientHeight: height } = source;
      // The window may be resized during a recording.
      const fitting = Math.min((canvas.width + 2) / width, (canvas.height + 2) / (height + bands));
      const scale = Math.min(fitting, density);
      pen.scale(scale, scale);
      pen.translate(0, BAND);
      pen.drawImage(source, 0, 0, width, height);
      for (const { x, y, text } of labels.filter(({ y }) => y >= 0 && y < height - 12)) {
        text.split("\n").forEach((line, k) => captions.write(line, x, y + 13 + 17 * k));
      }
      captions.draw(width, height, this.viewport.pixelLength.peek());
    });
    return { canvas, stop };
  }

  /** The middle of the picture, as a data address. */
  thumbnail(): string {
    const source = this.viewport.canvas, [width, height] = THUMBNAIL;
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pen = canvas.getContext("2d")!;
    const scale = Math.max(width / source.width, height / source.height);
    const [w, h] = [scale * source.width, scale * source.height];
    pen.fillStyle = themeColor("sky");
    pen.fillRect(0, 0, width, height);
    this.viewport.watch(() => pen.drawImage(source, (width - w) / 2, (height - h) / 2, w, h))();
    return canvas.toDataURL("image/jpeg", 0.88);
  }

  /** With its captions, as a data address. It is light, for printing. */
  picture(): string {
    const before = light.value;
    light.value = true;
    const { canvas, stop } = this.#mirror();
    stop();
    light.value = before;
    return canvas.toDataURL("image/jpeg", 0.92);
  }

  screenshot(): void {
    const { canvas, stop } = this.#mirror();
    stop();
    canvas.toBlob((content) => download(content!, `${this.#name}.png`));
  }

  toggleRecording(): void {
    if (this.#recorder) return this.#recorder.stop();
    const { canvas, stop } = this.#mirror(), parts: Blob[] = [];
    const mimeType = FORMATS.find((format) => MediaRecorder.isTypeSupported(format));
    const stream = canvas.captureStream();
    const recorder = new MediaRecorder(stream, { mimeType, videoBitsPerSecond: 12e6 });
    const limit = setTimeout(() => recorder.stop(), LONGEST_MS);
    // A paused picture sends no frames, and the film would skip the pause.
    const ticking = setInterval(() => this.viewport.redraw(), 200);
    recorder.ondataavailable = ({ data }) => parts.push(data);
    recorder.onstop = () => {
      stop();
      clearTimeout(limit);
      clearInterval(ticking);
      this.#recorder = undefined;
      this.recording.value = false;
      download(new Blob(parts), `${this.#name}.${mimeType?.includes("mp4") ? "mp4" : "webm"}`);
    };
    recorder.start(1000);
    this.#recorder = recorder;
    this.recording.value = true;
  }
}

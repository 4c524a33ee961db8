import { signal } from "@preact/signals";
import { download } from "./download.ts";
import { themeColor } from "./theme.ts";
import type { Viewport } from "./view/viewport.ts";

const FORMATS = ["video/mp4;codecs=avc1", "video/webm;codecs=vp9", "video/webm", "video/mp4"];
const LONGEST_MS = 10 * 60_000;

/** Screenshots and recordings of the picture, with its labels. */
export class Capture {
  readonly recording = signal(false);
  #recorder?: MediaRecorder;

  constructor(private viewport: Viewport) {}

  /** A canvas that follows the picture until `stop` is called. */
  #mirror(): { canvas: HTMLCanvasElement; stop(): void } {
    const source = this.viewport.canvas, canvas = document.createElement("canvas");
    // Video encoders want even sides.
    [canvas.width, canvas.height] = [source.width & ~1, source.height & ~1];
    const pen = canvas.getContext("2d")!;
    const stop = this.viewport.watch((labels) => {
      pen.resetTransform();
      pen.fillStyle = themeColor("sky");
      pen.fillRect(0, 0, canvas.width, canvas.height);
      const { clientWidth: width, clientHeight: height } = source;
      const scale = Math.min(canvas.width / width, canvas.height / height);
      pen.translate((canvas.width - scale * width) / 2, (canvas.height - scale * height) / 2);
      pen.scale(scale, scale);
      pen.drawImage(source, 0, 0, width, height);
      pen.font = `12px ${getComputedStyle(source).fontFamily}`;
      pen.fillStyle = themeColor("quiet");
      for (const { x, y, text } of labels) pen.fillText(text, x, y + 13);
    });
    return { canvas, stop };
  }

  screenshot(name: string): void {
    const { canvas, stop } = this.#mirror();
    stop();
    canvas.toBlob((content) => download(content!, `${name}.png`));
  }

  toggleRecording(name: string): void {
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
      download(new Blob(parts), `${name}.${mimeType?.includes("mp4") ? "mp4" : "webm"}`);
    };
    recorder.start(1000);
    this.#recorder = recorder;
    this.recording.value = true;
  }
}

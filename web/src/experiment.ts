import { batch, signal } from "@preact/signals";
import { Connection } from "./connection.ts";
import type { Decoded } from "./frames.ts";
import { History } from "./history.ts";
import type { Command, Message, Notice, Opened, Reading, Status, Value } from "./protocol.ts";

export const SPEEDS = [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32];

/** What the page knows of its session. */
export class Experiment {
  readonly opened = signal<Opened | null>(null);
  readonly status = signal<Status | null>(null);
  readonly frame = signal<Decoded | null>(null);
  readonly reading = signal<Reading | null>(null);
  readonly notice = signal<Notice | null>(null);
  readonly compiling = signal(false);
  readonly tool = signal<string | null>(null);
  readonly toolUsed = signal(false);
  readonly history = new History();
  readonly connection: Connection;
  #arrived: Decoded[] = [];

  constructor(source: string) {
    this.connection = new Connection(source, (m) => this.#hear(m), (f) => this.#queue(f));
  }

  send(command: Command): void {
    if (this.notice.value?.kind !== "failed") this.notice.value = null;
    if (command.type === "use") this.toolUsed.value = true;
    this.connection.send(command);
  }

  set(name: string, value: Value): void {
    const status = this.status.value;
    // A toggle shows its new state at once, even during a slow step.
    if (status && typeof value === "boolean") {
      this.status.value = { ...status, values: { ...status.values, [name]: value } };
    }
    this.send({ type: "set", name, value });
  }

  take(tool: string | null): void {
    this.tool.value = tool;
    this.toolUsed.value = false;
  }

  steer(right: number, up: number): void {
    this.toolUsed.value = true;
    this.send({ type: "steer", right, up });
  }

  /** The sound of the present state, or null with a notice that says why there is none. */
  async sound(): Promise<Blob | null> {
    const response = await fetch(`/api/sessions/${this.connection.session}/sound.wav`);
    if (response.ok) return response.blob();
    this.notice.value = { type: "notice", kind: "refused", text: await response.text() };
    return null;
  }

  togglePlay(): void {
    const status = this.status.value;
    if (!status) return;
    this.status.value = { ...status, playing: !status.playing };
    this.send({ type: status.playing ? "pause" : "play" });
  }

  changeSpeed(notches: number): void {
    const factor = SPEEDS[SPEEDS.indexOf(this.status.value?.speed ?? 1) + notches];
    if (factor) this.send({ type: "speed", factor });
  }

  /** Moves back (-1) or forward (1) through the remembered past. */
  scrub(direction: number): void {
    this.send({ type: "wind", moments: 3 * direction });
  }

  #hear(message: Message): void {
    switch (message.type) {
      case "opened":
        if (this.connection.session && this.connection.session !== message.session) {
          const text = "The lab no longer had this experiment, so it has started afresh.";
          this.notice.value = { type: "notice", kind: "ended", text };
        }
        this.connection.session = message.session;
        this.tool.value = message.tool;
        this.opened.value = message;
        document.title = `${message.notes.title} · jostle`;
        break;
      case "status":
        this.status.value = message;
        break;
      case "notice":
        this.notice.value = message;
        if (message.kind === "failed") this.connection.close();
        break;
      case "compiling":
        this.compiling.value = message.active;
    }
  }

  /** Only the newest frame is drawn. A hidden tab draws none, so it asks for none. */
  #queue(frame: Decoded): void {
    if (this.#arrived.push(frame) > 1) return;
    requestAnimationFrame(() =>
      batch(() => {
        for (const each of this.#arrived.splice(0)) {
          if (each.reading) {
            this.history.add(each.reading, each.latest);
            this.reading.value = each.reading;
          }
          this.frame.value = each;
          this.connection.send({ type: "ready" });
        }
      })
    );
  }
}

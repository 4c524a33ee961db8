import { batch, signal } from "@preact/signals";
import { type Connection, NotebookConnection, SocketConnection } from "./connection.ts";
import { download } from "./download.ts";
import { decode, type Decoded } from "./frames.ts";
import { History } from "./history.ts";
import type {
  Command,
  Message,
  Notice,
  Opened,
  Reading,
  Saved,
  Script,
  Status,
  Value,
} from "./protocol.ts";
import { EMBEDDED } from "./site.ts";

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
  readonly script = signal<Script | null>(null);
  readonly sound = signal<Blob | null>(null);
  /** The saved experiment that this one came from, or last became. */
  readonly saved = signal<Pick<Saved, "id" | "title" | "notes"> | null>(null);
  readonly history = new History();
  readonly connection: Connection;
  #arrived: Decoded[] = [];
  #epoch = 0;
  #inSight = true;
  #addressTimer?: ReturnType<typeof setTimeout>;

  /** Any `files` are opened as soon as the session is. */
  constructor(private source: string, private files: File[] = []) {
    const hear = (data: string | ArrayBuffer) => this.#receive(data);
    this.connection = EMBEDDED ? new NotebookConnection(hear) : new SocketConnection(source, hear);
    // A view that a notebook has scrolled away from asks for no frames.
    new IntersectionObserver((entries) => {
      this.#inSight = entries.at(-1)!.isIntersecting;
      this.#showNewest();
    }).observe(document.documentElement);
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

  upload(files: File[], adding: boolean): void {
    const described = { names: files.map((f) => f.name), sizes: files.map((f) => f.size), adding };
    this.notice.value = null;
    this.connection.upload(described, new Blob(files)).catch(({ message: text }) =>
      this.notice.value = { type: "notice", kind: "refused", text }
    );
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

  #receive(data: string | ArrayBuffer): void {
    if (typeof data === "string") return this.#hear(JSON.parse(data));
    const decoded = decode(data);
    if ("picture" in decoded) {
      if (this.#arrived.push({ ...decoded, epoch: this.#epoch }) === 1) this.#showNewest();
    } else if (decoded.listen) this.sound.value = decoded.content;
    else download(decoded.content, decoded.name);
  }

  #greet(opened: Opened): void {
    if (this.connection.session && this.connection.session !== opened.session) {
      const text = "The lab no longer had this experiment, so it has started afresh.";
      this.notice.value = { type: "notice", kind: "remark", text };
    }
    this.connection.session = opened.session;
    if (opened.anew) {
      const [, id] = this.source.match(/^experiments\/(.*)/) ?? [];
      const own = { id, title: opened.notes.title, notes: opened.remarks };
      if (id && !this.#epoch) this.saved.value = own;
      this.#epoch++;
      this.tool.value = opened.tool;
    }
    this.opened.value = opened;
    document.title = `${opened.notes.title} · jostle`;
    if (this.files.length) this.upload(this.files.splice(0), false);
  }

  /** The address of a preset holds the changes to its settings, so that it can be passed on. */
  #keepAddress(changes: Status["changes"]): void {
    clearTimeout(this.#addressTimer);
    if (EMBEDDED) return;
    const own = this.opened.value?.preset === this.source;
    const address = `${location.pathname}?${new URLSearchParams(own ? changes : {})}`;
    this.#addressTimer = setTimeout(
      () => history.replaceState(null, "", address.replace(/\?$/, "")),
      300,
    );
  }

  #hear(message: Message): void {
    switch (message.type) {
      case "opened":
        return this.#greet(message);
      case "script":
        this.script.value = message;
        break;
      case "status":
        this.status.value = message;
        this.#keepAddress(message.changes);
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
  #showNewest(): void {
    if (!this.#inSight) return;
    requestAnimationFrame(() =>
      batch(() => {
        for (const each of this.#arrived.splice(0)) {
          if (each.epoch !== this.frame.peek()?.epoch) this.history.rows = [];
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

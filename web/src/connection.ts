import { signal } from "@preact/signals";
import { changes, here } from "./place.ts";
import type { Command, Message, Upload } from "./protocol.ts";
import { refusal } from "./site.ts";

const LONGEST_RETRY_MS = 3000;
// In seconds without a word from the lab. A socket may stay open for minutes on a dead network.
const LOST_AFTER = 4, GIVE_UP_AFTER = 8;
const MOST_UNHEARD = 400;
// These tell of the present, so a late one would be wrong.
const FLEETING = ["ready", "look", "hover", "steer"];

export interface Listener {
  hear(data: Message | ArrayBuffer): void;
  /** The session is not the one that was asked for, and `unheard` commands went with that. */
  begin(unheard: number): void;
}

/** The way to one session. */
export abstract class Connection {
  readonly lost = signal(false);
  /** The share of the engine that has been downloaded, if it runs in this browser. */
  readonly downloaded = signal<number | null>(null);
  session = "";
  /** False if the command had to be dropped. */
  abstract send(command: Command): boolean;
  /** Rejects with the reason, if the files are refused. */
  abstract upload(described: Upload, content: Blob): Promise<void>;
  abstract close(): void;
}

/** A WebSocket, which finds its way back after a drop, and has each command heard just once. */
export class SocketConnection extends Connection {
  #page = Math.random().toString(36).slice(2);
  #socket?: WebSocket;
  #greeted = false;
  #ended = false;
  #serial = 0;
  #unheard: Array<Command & { serial: number }> = [];
  #silence = 0;
  #retries = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(session: string, private listener: Listener) {
    super();
    this.session = session;
    this.#open();
    setInterval(() => this.#watch(), 1000);
    addEventListener("pagehide", () => this.#drop(1000));
    addEventListener("pageshow", ({ persisted }) => persisted && !this.#ended && this.#open());
  }

  send(command: Command): boolean {
    if (this.#ended || this.#unheard.length >= MOST_UNHEARD && this.lost.value) return false;
    const numbered = { ...command, serial: FLEETING.includes(command.type) ? 0 : ++this.#serial };
    if (numbered.serial) this.#unheard.push(numbered);
    if (this.#greeted) this.#write(numbered);
    return true;
  }

  async upload(described: Upload, body: Blob): Promise<void> {
    const query = new URLSearchParams({ files: JSON.stringify(described) });
    const response = await fetch(`/api/uploads/${this.session}?${query}`, { method: "POST", body })
      .catch(() =>
        Promise.reject(new Error("The file didn't reach the lab. It may be too large."))
      );
    if (!response.ok) throw await refusal(response);
  }

  close(): void {
    this.#ended = true;
    this.lost.value = false;
    this.#drop(1000);
  }

  #write(message: object): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #drop(code: number): void {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket?.close(code);
    this.#socket = undefined;
    this.#greeted = false;
  }

  #watch(): void {
    if (!this.#socket) return;
    this.#write({ type: "ping" });
    if (++this.#silence >= LOST_AFTER) this.lost.value = true;
    // A slow network needs longer, or its first frame would never arrive.
    if (this.#silence >= GIVE_UP_AFTER * Math.min(this.#retries + 1, 3)) this.#retry();
  }

  #retry(): void {
    this.#drop(4000);
    this.lost.value = true;
    const wait = Math.min(200 * 2 ** this.#retries++, LONGEST_RETRY_MS);
    this.#timer = setTimeout(() => this.#open(), wait);
  }

  #open(): void {
    const address = new URL("/ws", location.href.replace(/^http/, "ws"));
    const query = { source: here(), changes: changes(), resume: this.session, page: this.#page };
    address.search = String(new URLSearchParams(query));
    const socket = this.#socket = new WebSocket(address);
    this.#silence = 0;
    socket.binaryType = "arraybuffer";
    socket.onclose = () => this.#retry();
    socket.onmessage = ({ data }) => {
      const message = typeof data === "string" ? JSON.parse(data) : data;
      this.#silence = 0;
      if (message.type === "alive") this.#alive(message.session, message.heard);
      else this.listener.hear(message);
      if (data instanceof ArrayBuffer) this.#retries = 0;
    };
  }

  #alive(session: string, heard: number): void {
    this.lost.value = false;
    this.#unheard = this.#unheard.filter(({ serial }) => serial > heard);
    if (this.#greeted) return;
    this.#greeted = true;
    if (session === this.session) return this.#unheard.forEach((each) => this.#write(each));
    this.session = session;
    this.listener.begin(this.#unheard.splice(0).length);
  }
}

/** From a frame in a notebook, through widget.js in the page around it. */
export class NotebookConnection extends Connection {
  constructor(listener: Listener) {
    super();
    addEventListener("message", ({ source, data }) => {
      if (source === parent) listener.hear(typeof data === "string" ? JSON.parse(data) : data);
    });
    parent.postMessage({ kind: "open" }, "*");
  }

  send(command: Command): boolean {
    parent.postMessage({ kind: "command", text: JSON.stringify(command) }, "*");
    return true;
  }

  async upload(described: Upload, content: Blob): Promise<void> {
    const buffer = await content.arrayBuffer();
    parent.postMessage({ kind: "files", text: JSON.stringify(described), buffer }, "*");
  }

  close(): void {
    parent.postMessage({ kind: "close" }, "*");
  }
}

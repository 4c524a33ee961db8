import { signal } from "@preact/signals";
import type { Command, Upload } from "./protocol.ts";

const LONGEST_RETRY_MS = 3000;

type Listener = (data: string | ArrayBuffer) => void;

/** The way to one session. */
export abstract class Connection {
  readonly lost = signal(false);
  session = "";
  abstract send(command: Command): void;
  /** Rejects with the reason, if the files are refused. */
  abstract upload(described: Upload, content: Blob): Promise<void>;
  abstract close(): void;
}

/** A WebSocket, which finds its way back after a drop. */
export class SocketConnection extends Connection {
  #socket?: WebSocket;
  #retries = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(private source: string, private hear: Listener) {
    super();
    this.#open();
    addEventListener("pagehide", () => this.close());
    addEventListener("pageshow", (event) => event.persisted && this.#open());
  }

  send(command: Command): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(command));
  }

  async upload(described: Upload, body: Blob): Promise<void> {
    const query = new URLSearchParams({ files: JSON.stringify(described) });
    const response = await fetch(`/api/uploads/${this.session}?${query}`, { method: "POST", body })
      .catch(() =>
        Promise.reject(new Error("The file didn't reach the lab. It may be too large."))
      );
    if (!response.ok) throw new Error((await response.json()).detail);
  }

  close(): void {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onclose = null;
    this.#socket?.close(1000);
  }

  #open(): void {
    const address = new URL("/ws", location.href.replace(/^http/, "ws"));
    const query = { source: this.source, changes: location.search.slice(1), resume: this.session };
    address.search = String(new URLSearchParams(query));
    const socket = this.#socket = new WebSocket(address);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#retries = 0;
      this.lost.value = false;
    };
    socket.onmessage = ({ data }) => this.hear(data);
    socket.onclose = () => {
      this.lost.value = true;
      const wait = Math.min(200 * 2 ** this.#retries++, LONGEST_RETRY_MS);
      this.#timer = setTimeout(() => this.#open(), wait);
    };
  }
}

/** From a frame in a notebook, through widget.js in the page around it. */
export class NotebookConnection extends Connection {
  constructor(hear: Listener) {
    super();
    addEventListener("message", ({ source, data }) => source === parent && hear(data));
    parent.postMessage({ kind: "open" }, "*");
  }

  send(command: Command): void {
    parent.postMessage({ kind: "command", text: JSON.stringify(command) }, "*");
  }

  async upload(described: Upload, content: Blob): Promise<void> {
    const buffer = await content.arrayBuffer();
    parent.postMessage({ kind: "files", text: JSON.stringify(described), buffer }, "*");
  }

  close(): void {
    parent.postMessage({ kind: "close" }, "*");
  }
}

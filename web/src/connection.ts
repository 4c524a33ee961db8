import { signal } from "@preact/signals";
import { decode, type Decoded } from "./frames.ts";
import type { Command, Message } from "./protocol.ts";

const LONGEST_RETRY_MS = 3000;

/** A WebSocket to one session, which finds its way back after a drop. */
export class Connection {
  readonly lost = signal(false);
  session = "";
  #socket?: WebSocket;
  #retries = 0;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    private source: string,
    private onMessage: (message: Message) => void,
    private onFrame: (frame: Decoded) => void,
  ) {
    this.#open();
    addEventListener("pagehide", () => this.close());
    addEventListener("pageshow", (event) => event.persisted && this.#open());
  }

  send(command: Command): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(command));
  }

  close(): void {
    clearTimeout(this.#timer);
    if (this.#socket) this.#socket.onclose = null;
    this.#socket?.close(1000);
  }

  #open(): void {
    const address = new URL("/ws", location.href.replace(/^http/, "ws"));
    address.search = String(new URLSearchParams({ source: this.source, resume: this.session }));
    const socket = this.#socket = new WebSocket(address);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      this.#retries = 0;
      this.lost.value = false;
    };
    socket.onmessage = ({ data }) =>
      typeof data === "string" ? this.onMessage(JSON.parse(data)) : this.onFrame(decode(data));
    socket.onclose = () => {
      this.lost.value = true;
      const wait = Math.min(200 * 2 ** this.#retries++, LONGEST_RETRY_MS);
      this.#timer = setTimeout(() => this.#open(), wait);
    };
  }
}

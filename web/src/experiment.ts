import { batch, effect, signal } from "@preact/signals";
import { bookmark, dropDraft, keepDraft, mark, readDraft } from "./bookmark.ts";
import {
  type Connection,
  type Listener,
  NotebookConnection,
  SocketConnection,
} from "./connection.ts";
import { download } from "./download.ts";
import { decode, type Decoded } from "./frames.ts";
import { History } from "./history.ts";
import type { Draft } from "./lessons/draft.ts";
import { type Carried, inReport } from "./lessons/carrying.ts";
import { hasWork } from "./lessons/shelf.ts";
import { MOST_ROWS, Notebook } from "./lessons/notebook.ts";
import { Cells } from "./map/cells.ts";
import { FILE_ADDRESS, here, href, NOTEBOOK, SITE } from "./place.ts";
import type {
  Command,
  Kept,
  Lesson,
  Map as MapSpec,
  Mapping,
  Message,
  Notebook as Pages,
  Notice,
  Opened,
  Question,
  Reading,
  Script,
  Status,
  Value,
} from "./protocol.ts";
import { WorkerConnection } from "./published/connection.ts";
import { checkAccount, Refusal, signedOut, visit } from "./site.ts";
import { ofThisTab, randomName } from "./storage.ts";

export const SPEEDS = [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32];
const PART = 24_000; // characters of a notebook, in one message
const SHOW_A_RESULT = ["play", "step", "run", "cell", "record", "theory"];

/** What the page knows of its session. */
export class Experiment {
  readonly opened = signal<Opened | null>(null);
  readonly status = signal<Status | null>(null);
  readonly frame = signal<Decoded | null>(null);
  readonly reading = signal<Reading | null>(null);
  readonly notice = signal<Notice | null>(null);
  readonly question = signal<Question | null>(null);
  readonly compiling = signal(false);
  readonly tool = signal<string | null>(null);
  readonly script = signal<Script | null>(null);
  readonly sound = signal<ArrayBuffer | null>(null);
  readonly omissions = signal<Record<string, string>>({});
  readonly mapping = signal<Mapping | null>(null);
  readonly cells = signal<{ cells: Cells } | null>(null); // wrapped anew as more of them come
  readonly stopwatch = signal(false); // whether it shows
  readonly lessonInHand = signal<Draft | null>(null); // until the lab has taken it
  readonly said = signal(""); // to a screen reader
  readonly anothers = signal<Pages | null>(null); // that was brought in, and may replace this one
  readonly notebook = new Notebook({
    send: (command) => this.connection.send(command),
    aligned: (pages) => this.#keep(pages),
  });
  history = new History();
  readonly connection: Connection;
  #arrived: Decoded[] = [];
  #keeping = new Map<string, { send(): void; hear(kept: Partial<Kept>): void }>();
  #named = "";
  #epoch = 0;
  #answered: Question | null = null; // to ask again, should the answer be refused
  #lastUpload = { files: [] as File[], adding: false, answers: {} };
  #taught?: () => void;
  #inSight = true;
  #restoring = false;
  #reached: Promise<void>; // Until the lab has answered, there is no session to take a file.
  #addressTimer?: ReturnType<typeof setTimeout>;

  /** Any `files` are opened as soon as the session is. */
  constructor(private files: File[] = []) {
    let reach: (begun?: Promise<void>) => void;
    this.#reached = new Promise((resolve) => reach = resolve);
    const listener: Listener = {
      hear: (data) => {
        reach();
        data instanceof ArrayBuffer ? this.#receive(data) : this.#hear(data);
      },
      begin: (unheard) => reach(this.#begin(unheard)),
    };
    let see: () => void;
    const seen = new Promise<void>((resolve) => see = resolve);
    this.connection = NOTEBOOK
      ? new NotebookConnection(listener)
      : SITE
      ? new WorkerConnection(listener, seen)
      : new SocketConnection(bookmark().session ?? "", listener);
    // A view that the page around it has scrolled away from asks for no frames.
    new IntersectionObserver((entries) => {
      this.#inSight = entries.at(-1)!.isIntersecting;
      if (this.#inSight) see();
      this.#showNewest();
    }).observe(document.documentElement);
    effect(() => void (signedOut.value && this.notebook.close()));
    effect(() => this.#name());
    this.#keepLessonInHand();
  }

  /** Those that any lesson allows. */
  get tools(): Opened["tools"] {
    const { tools = [], lesson } = this.opened.value ?? {};
    return tools.filter(({ name }) => lesson?.tools?.includes(name) ?? true);
  }

  get ended(): boolean {
    return ["failed", "unauthorised"].includes(this.notice.peek()?.kind ?? "");
  }

  say(kind: Notice["kind"], text: string): void {
    if (!this.ended) this.notice.value = { type: "notice", kind, text };
  }

  /** Says whether it went. */
  send(command: Command): boolean {
    if (!this.ended) this.notice.value = null;
    const refusal = SHOW_A_RESULT.includes(command.type) && !this.notebook.commit()
      ? "Make your prediction first."
      : !this.connection.send(command) &&
        "So many changes are waiting for the lab that this one was left out.";
    if (refusal) this.say("refused", refusal);
    return !refusal;
  }

  /** Waits until the lab has the notebook, and every change so far. Rejects with a `Refusal`. */
  async settled(): Promise<void> {
    await this.#keep(this.ended ? this.notebook.pages.peek() : await this.notebook.whole());
  }

  /** A report's work goes into the notebook. Any other file is the lab's to read. */
  async openFiles(files: File[], adding: boolean): Promise<void> {
    const text = files.length === 1 && await inReport(files[0]);
    await this.#reached;
    if (text) await this.#bringIn(text);
    else this.upload(files, adding);
  }

  async takeIn(pages: Pages, instead = false): Promise<void> {
    this.anothers.value = null;
    await this.notebook.takeIn(pages, instead);
    if (this.opened.value!.lesson?.steps.length) this.goTo(this.notebook.step);
    this.say("remark", "Your answers and tables are back.");
  }

  set(name: string, value: Value): void {
    const status = this.status.value;
    // A toggle shows its new state at once, even during a slow step.
    if (status && typeof value === "boolean") {
      this.status.value = { ...status, values: { ...status.values, [name]: value } };
    }
    this.send({ type: "set", name, value });
  }

  showMap(map: MapSpec): void {
    this.send({ type: "map", shown: true, map });
  }

  take(tool: string | null): void {
    this.tool.value = tool;
  }

  steer(right: number, up: number): void {
    this.send({ type: "steer", right, up });
  }

  upload(files: File[], adding: boolean, draft = false, answers = {}): void {
    this.#lastUpload = { files, adding, answers };
    this.question.value = null;
    const names = files.map((file) => file.name), sizes = files.map((file) => file.size);
    if (!this.ended) this.notice.value = null;
    this.connection.upload({ names, sizes, adding, draft, answers }, new Blob(files))
      .catch(({ message }) => this.say("refused", message));
  }

  /** Sends the last files again, with what the lab asked about them. */
  answer(option: string, value: string): void {
    const { files, adding, answers } = this.#lastUpload, asked = this.question.value!;
    this.#answered = {
      ...asked,
      choices: { ...asked.sample && { [value]: value }, ...asked.choices },
    };
    this.upload(files, adding, false, { ...answers, [option]: value });
  }

  dismissQuestion(): void {
    this.question.value = null;
    if (!this.opened.value) this.say("refused", "Nothing is open. Drop a file on this page.");
  }

  record(): void {
    const { columns, rows } = this.notebook.table;
    if (rows.length >= MOST_ROWS) this.say("refused", `A table holds ${MOST_ROWS} rows.`);
    else if (this.status.value?.running && !columns.some(({ key }) => key === "time")) {
      this.say("refused", "The run hasn't ended yet.");
    } else this.send({ type: "record", columns: columns.map(({ key }) => key) });
  }

  goTo(step: number): void {
    this.notebook.turnTo(step);
    this.send({ type: "lesson", step, resuming: false });
    if (this.opened.value?.lesson?.steps[step].camera) this.#epoch++; // The camera goes home.
  }

  /** `done` is called unless it is refused. */
  teach(lesson: Lesson | null, title: string, done: () => void): void {
    this.#taught = done;
    this.send({ type: "teach", lesson, title });
  }

  togglePlay(): void {
    const status = this.status.value;
    if (!status || !this.send({ type: status.playing ? "pause" : "play" })) return;
    this.status.value = { ...status, playing: !status.playing };
  }

  changeSpeed(notches: number): void {
    const now = this.status.value?.speed ?? 1;
    const factor = notches > 0 ? SPEEDS.find((s) => s > now) : SPEEDS.findLast((s) => s < now);
    if (factor) this.send({ type: "speed", factor });
  }

  /** Moves back (-1) or forward (1) through the remembered past. */
  scrub(direction: number): void {
    this.send({ type: "wind", moments: 3 * direction });
  }

  /** Sends it in parts, and again after each greeting until it has been answered. */
  #keep(pages: Pages): Promise<Pages> {
    // In plain ASCII, no part can end in half of a character.
    const escaped = (c: string) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;
    const text = JSON.stringify(pages).replace(/[\u007f-\uffff]/g, escaped), id = randomName();
    const send = () => {
      for (let at = 0; at < text.length; at += PART) {
        const part = text.slice(at, at + PART), last = at + PART >= text.length;
        this.connection.send({ type: "notebook", id, part, first: !at, last });
      }
    };
    return new Promise((resolve, reject) => {
      const hear = ({ notebook, refusal }: Partial<Kept>) => {
        this.#keeping.delete(id);
        const status = this.notice.peek()?.kind === "unauthorised" ? 401 : 0;
        refusal ? reject(new Refusal(refusal, status)) : resolve(notebook ?? pages);
      };
      this.#keeping.set(id, { send, hear });
      this.ended ? hear({ refusal: this.notice.peek()!.text }) : send();
    });
  }

  async #bringIn(text: string): Promise<void> {
    try {
      const { lesson, title, notebook: given }: Carried = JSON.parse(text);
      const opened = this.opened.value, own = this.notebook.pages.peek();
      if (!opened || lesson !== opened.notebook.lesson || !lesson && title !== opened.notes.title) {
        throw new Refusal(`That is a report of “${title}”. Open that, and then the report.`);
      }
      const differ = own.name.localeCompare(given.name, "en", { sensitivity: "base" });
      if (own.name && given.name && differ && hasWork(own)) this.anothers.value = given;
      else await this.takeIn(given, !hasWork(own));
    } catch (why) {
      this.say("refused", why instanceof Refusal ? why.message : "That report is damaged.");
    }
  }

  /** The lab draws a lesson's unknowns from the pupil's name, which is then fixed. */
  #name(): void {
    const { name, bound } = this.notebook.pages.value, status = this.status.value;
    if (!status?.personal || this.notebook.state.value !== "open") return;
    if (status.pupil === name) this.#named = name;
    else if (this.#named !== name) this.connection.send({ type: "name", name: this.#named = name });
    const drawn = this.opened.peek()!.notebook.unknowns;
    if (name && !bound) this.notebook.change({ bound: true, drawn });
  }

  /** What is typed in the lesson's editor outlasts a reload. */
  #keepLessonInHand(): void {
    const place = () => [visit.peek()?.account, here()].join();
    const [where, draft] = JSON.parse(ofThisTab.get("lesson in hand") ?? "[]");
    if (where === place()) this.lessonInHand.value = draft;
    effect(() => {
      const typed = this.lessonInHand.value;
      if (this.status.value && typed) {
        ofThisTab.set("lesson in hand", JSON.stringify([place(), typed]));
      }
    });
  }

  async #resume(opened: Opened): Promise<void> {
    await this.notebook.open(opened).catch(({ message }) => this.say("refused", message));
    if (opened !== this.opened.peek()) return;
    if (opened.lesson?.steps.length) {
      this.connection.send({ type: "lesson", step: this.notebook.step, resuming: true });
    }
    const { drawn } = this.notebook.pages.peek();
    if (drawn && drawn !== opened.notebook.unknowns) {
      this.say("remark", "Your teacher has changed what you are to measure. Measure it anew.");
    }
    const text = ofThisTab.get("carried");
    ofThisTab.remove("carried");
    if (text) await this.#bringIn(text);
  }

  #receive(data: ArrayBuffer): void {
    const decoded = decode(data);
    if ("picture" in decoded) {
      if (decoded.reading) this.history.add(decoded.reading);
      const goal = decoded.reading?.goal, { step, pages } = this.notebook;
      if (goal === step && !pages.value.reached[step]) this.notebook.note("reached", true);
      if (this.#arrived.push({ ...decoded, epoch: this.#epoch }) === 1) this.#showNewest();
    } else if (decoded.purpose === "draft") {
      this.#restoring = false;
      keepDraft(this.connection.session, decoded.content, this.opened.value!.document);
    } else if (decoded.purpose === "listen") this.sound.value = decoded.content;
    else download(new Blob([decoded.content]), decoded.name);
  }

  /** A new session takes up any files, or else the work of one that is gone. */
  async #begin(unheard: number): Promise<void> {
    const had = this.opened.value !== null;
    const refusal = "The lab had lost this experiment. See that all is there, and try again.";
    if (had) this.#keeping.forEach(({ hear }) => hear({ refusal }));
    this.history = new History();
    this.cells.value = this.mapping.value = null;
    this.#restoring = true;
    mark({ session: this.connection.session });
    const draft = await readDraft();
    this.#restoring = !!draft;
    const gone = "The lab no longer had this experiment";
    const missed = had && unheard ? " What you did while it was away is not in it." : "";
    if (this.files.length) this.openFiles(this.files.splice(0), false);
    else if (draft) {
      const described = new File([JSON.stringify(draft.document)], "document.json");
      this.upload([described, new File([draft.content], "draft.npz")], false, true);
      const back = "start and settings have been put back.";
      this.say("remark", SITE ? `Your ${back}` : `${gone}, so your ${back}${missed}`);
    } else if (here() === FILE_ADDRESS) {
      this.say("refused", "The file that was open here is gone. Drop it on this page again.");
    } else if (had) this.say("remark", `${gone}, so it has started afresh.${missed}`);
  }

  #greet(opened: Opened): void {
    if (opened.anew || !this.#epoch) {
      this.#epoch++;
      this.tool.value = opened.tool;
      this.stopwatch.value = !!opened.lesson?.columns.includes("stopwatch");
    }
    this.#named = "";
    this.#keeping.forEach(({ send }) => send());
    this.#resume(opened);
    this.opened.value = opened;
    if (!this.tools.some(({ name }) => name === this.tool.value)) this.tool.value = null;
    document.title = `${opened.notes.title} · jostle`;
  }

  /** The address of a preset holds the changes to its settings, so that it can be passed on. */
  #keepAddress({ changes, unsaved }: Status): void {
    clearTimeout(this.#addressTimer);
    if (NOTEBOOK || this.#restoring) return;
    if (!unsaved) dropDraft();
    const guest = visit.value?.accounts && !visit.value.name; // who may open only the link
    const path = guest ? here() : this.opened.value!.document.address;
    const address = href(path, changes);
    if (path !== here()) mark({}, address);
    // Safari allows only so many a second, and a slider makes more.
    else this.#addressTimer = setTimeout(() => mark({}, address), 300);
  }

  #hear(message: Message): void {
    switch (message.type) {
      case "opened":
        return this.#greet(message);
      case "mapping":
        return batch(() => {
          this.mapping.value = message;
          if (!message.map || !message.size) this.cells.value = null;
          else if (this.cells.peek()?.cells.serial !== message.serial) {
            this.cells.value = { cells: new Cells(message.serial, message) };
          }
        });
      case "mapped": {
        const { cells } = this.cells.peek() ?? {};
        if (cells?.serial !== message.serial) return;
        cells.add(message);
        this.cells.value = { cells };
        break;
      }
      case "question":
        this.question.value = message;
        break;
      case "recorded":
        if (this.status.value?.personal) {
          this.notebook.change({ drawn: this.opened.value!.notebook.unknowns });
        }
        return this.notebook.edit({ rows: [...this.notebook.table.rows, message.cells] });
      case "fitted":
        return this.notebook.hearFit(message);
      case "kept":
        return this.#keeping.get(message.id)?.hear(message);
      case "script":
        this.script.value = message;
        break;
      case "status":
        this.status.value = message;
        this.#answered = null;
        if (this.#taught) ofThisTab.remove("lesson in hand"), this.lessonInHand.value = null;
        this.#taught?.();
        this.#taught = undefined;
        this.#keepAddress(message);
        break;
      case "notice":
        if (message.kind === "refused") this.#taught = undefined;
        if (message.kind === "refused" && this.#answered && this.#answered.option !== "units") {
          this.question.value = { ...this.#answered, text: message.text };
          this.#answered = null;
          break;
        }
        this.say(message.kind, message.text);
        if (this.ended) {
          this.connection.close();
          this.#keeping.forEach(({ hear }) => hear({ refusal: message.text }));
          if (visit.peek()?.account) checkAccount();
        }
        this.#restoring &&= message.kind === "remark";
        break;
      case "omissions":
        this.omissions.value = message.by_suffix;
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
          if (each.reading) this.reading.value = each.reading;
          this.frame.value = each;
          this.connection.send({ type: "ready" });
        }
      })
    );
  }
}

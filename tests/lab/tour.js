// Takes one worker through every preset, as a page would, and uses each setting and tool.
async function tour(names) {
  const site = JSON.parse(document.documentElement.dataset.site), faults = [], used = {};
  const worker = new Worker(`${site.engine}worker.js`, { type: "module" });
  let opened, status, answered, doing;
  worker.onmessage = ({ data }) => {
    const message = typeof data === "string" ? JSON.parse(data) : data;
    if (message.type === "opened") opened = message;
    if (message.type === "status") status = message;
    if (/has a fault/.test(message.text) || data.failed) faults.push(`${doing}: ${message.text}`);
    if (message.type === "omissions" || data.failed) answered();
  };
  const post = (kind, ...given) => worker.postMessage({ kind, given });
  async function send(...commands) {
    for (const command of [...commands, { type: "ready" }, { type: "omissions" }]) {
      post("command", JSON.stringify(command));
    }
    await new Promise((resolve) => answered = resolve);
  }
  async function attempt(name, what, ...commands) {
    doing = `${name}, ${what}`;
    used[name].push(what);
    await send(...commands, { type: "step" });
  }
  function others({ kind, choices, slider }, now) {
    if (kind === "choice") return choices.map(({ value }) => value);
    if (kind === "toggle") return [!now];
    if (kind === "vector") return [[0.1, -0.2, 0]];
    const low = slider?.low, nudged = now ? 0.8 * now : low + (slider?.high - low) / 50;
    return slider ? [kind === "integer" ? Math.ceil(nudged) : nudged] : [];
  }

  worker.postMessage({ ...site, opening: ["tour", '{"address": "heat/draw"}', ""] });
  await send({ type: "pause" });
  for (const name of names) {
    const few = /galaxies|bar$/.test(name) ? "parameters.count = 2000" : "";
    const scene = new TextEncoder().encode(`preset = "${name}"\n${few}`);
    const described = { names: ["scene.toml"], sizes: [scene.length], adding: false };
    post("upload", JSON.stringify(described), scene.buffer);
    used[name] = [];
    await attempt(name, "opening", { type: "pause" });
    await send(); // The greeting comes after the answers.
    used[name].push(opened.notes.title);
    for (const control of status.controls.filter((c) => opened.featured.includes(c.name))) {
      const set = (value) => ({ type: "set", name: control.name, value });
      const before = status.values[control.name];
      for (const value of others(control, before)) await attempt(name, control.name, set(value));
      await send(set(before));
    }
    for (const [k, { name: tool }] of opened.tools.entries()) {
      const path = [[0.1 * k - 0.4, 0.2, 0], [0.1 * k - 0.3, 0.3, 0]];
      await attempt(name, tool, ...[false, true].map((done) => ({ type: "use", tool, path, done })));
    }
    await attempt(name, "undo", { type: "pick", id: 0 }, { type: "undo" }, { type: "seek", time: 0 });
  }
  worker.terminate();
  return { faults, used };
}

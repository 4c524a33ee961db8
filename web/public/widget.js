// Shows the lab's page in a frame, which keeps its styles and its keys apart from the notebook's,
// and carries its messages to and from the kernel.

const LONGEST_REST_MS = 500;

function render({ model, el }) {
  const view = Math.random().toString(36).slice(2);
  const frame = document.createElement("iframe");
  frame.title = "jostle";
  frame.allow = "fullscreen; clipboard-write";
  frame.style.cssText = "display: block; width: 100%; height: 560px; border: 0; border-radius: 8px";
  const hideStill = document.createElement("style");

  // The kernel only answers, so it is asked: at once while things move, and seldom at rest.
  let timer, rest = 0, inSight = true;
  function askLater() {
    timer = setTimeout(() => {
      if (!inSight || document.hidden) return askLater();
      timer = undefined;
      model.send({ view, kind: "poll" });
    }, rest);
    rest = Math.min(2 * rest + 10, LONGEST_REST_MS);
  }
  const watcher = new IntersectionObserver((entries) => inSight = entries.at(-1).isIntersecting);
  watcher.observe(frame);

  function fromKernel({ view: addressee, page, text, answered }, buffers) {
    if (addressee !== view) return;
    if (answered) {
      clearTimeout(timer);
      return askLater();
    }
    rest = 0;
    if (page) {
      frame.srcdoc = page;
      hideStill.textContent = `.${model.get("still")} { display: none !important }`;
      return el.append(hideStill, frame);
    }
    const [data] = buffers;
    const message = text ?? data.buffer.slice(data.byteOffset, data.byteOffset + data.byteLength);
    frame.contentWindow?.postMessage(message, "*");
  }
  function fromFrame({ source, data }) {
    if (source !== frame.contentWindow) return;
    model.send({ view, kind: data.kind, text: data.text }, undefined, data.buffer && [data.buffer]);
    rest = 0;
    if (timer === undefined) return;
    clearTimeout(timer);
    askLater();
  }
  const close = () => model.send({ view, kind: "close" });

  model.on("msg:custom", fromKernel);
  addEventListener("message", fromFrame);
  addEventListener("pagehide", close);
  model.send({ view, kind: "page" });
  return () => {
    model.off("msg:custom", fromKernel);
    removeEventListener("message", fromFrame);
    removeEventListener("pagehide", close);
    clearTimeout(timer);
    watcher.disconnect();
    close();
  };
}

export default { render };

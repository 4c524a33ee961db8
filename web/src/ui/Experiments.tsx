import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { library, type Words } from "../library.ts";
import { href, SITE } from "../place.ts";
import type { Saved } from "../protocol.ts";
import { api, linkTo, type Refusal, visit } from "../site.ts";
import { Copyable, Description, Dialog, Form, Refused } from "./Dialog.tsx";
import { Page } from "./Page.tsx";
import { frame } from "./Share.tsx";

type Asking = "rename" | "share" | "delete";

export function Sharing({ saved, onChange }: { saved: Saved; onChange(now: Saved): void }) {
  const set = (method: string) => api<Saved>(method, `experiments/${saved.id}/link`).then(onChange);
  return (
    <>
      <p class="quiet">
        Whoever opens its link gets a live copy, with no account. They can't change yours, and don't
        get your notes, your notebook, a lesson's answers or its teacher's page.
      </p>
      {saved.link && <Copyable label="Link" text={linkTo(saved)} rows={2} />}
      {saved.link && visit.value?.embeds && (
        <Copyable label="For a course page" text={frame(linkTo(saved), saved.title)} rows={3} />
      )}
      {saved.link
        ? <Form key="revoke" action="Revoke the link" danger onSubmit={() => set("DELETE")} />
        : <Form key="make" action="Make a link" onSubmit={() => set("PUT")} />}
    </>
  );
}

function SavedCard({ saved, onChange }: { saved: Saved; onChange(work: Promise<unknown>): void }) {
  const asking = useSignal<Asking | null>(null), close = () => asking.value = null;
  const refresh = () => onChange(Promise.resolve());
  const finish = (work: Promise<unknown>) => work.then(close).then(refresh);
  const ask = (what: Asking, label: string) => (
    <button
      type="button"
      onClick={() => asking.value = what}
    >
      {label}
    </button>
  );
  const copying = useSignal(false);
  function duplicate({ detail: clicks }: MouseEvent) {
    if (clicks > 1 || copying.value) return;
    copying.value = true;
    onChange(library.duplicate(saved).finally(() => copying.value = false));
  }
  const rename = (form: object) =>
    library.rename(saved, form as Words).finally(refresh).then(close);
  const when = new Date(1000 * saved.saved).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return (
    <article class="card saved">
      <a href={href(`experiments/${saved.id}`)}>
        <img src={library.thumbnail(saved)} alt="" loading="lazy" />
        <h3>{saved.title}</h3>
        <p>{when}{saved.link && " · shared"}</p>
        {saved.notes && <p class="remarks">{saved.notes}</p>}
      </a>
      <div class="actions">
        {visit.value?.accounts && ask("share", "Share")}
        {saved.reports > 0 && (
          <a class="button" href={href(`experiments/${saved.id}/reports`)}>
            Reports ({saved.reports})
          </a>
        )}
        {ask("rename", "Rename")}
        <button type="button" onClick={duplicate}>
          Duplicate
        </button>
        <button type="button" onClick={() => onChange(library.download(saved))}>Download</button>
        {ask("delete", "Delete")}
      </div>
      {asking.value && (
        <Dialog title={saved.title} onClose={close}>
          {asking.value === "share" && <Sharing saved={saved} onChange={refresh} />}
          {asking.value === "rename" && (
            <Form
              action="Save"
              onSubmit={rename}
            >
              <Description {...saved} />
            </Form>
          )}
          {asking.value === "delete" && (
            <Form
              action="Delete for good"
              danger
              onSubmit={() => finish(library.remove(saved))}
            >
              <p class="quiet">
                This can't be undone{saved.link && ", and its link will stop"}.
                {saved.reports > 0 && ` The ${saved.reports} reports that were handed in go too.`}
              </p>
            </Form>
          )}
        </Dialog>
      )}
    </article>
  );
}

export function Experiments() {
  const list = useSignal<Saved[] | null>(null), error = useSignal<Refusal | null>(null);
  function reload(after: Promise<unknown>) {
    after.then(library.all).then(
      (found) => [list.value, error.value] = [found, null],
      (why) => error.value = why,
    );
  }
  useEffect(() => reload(Promise.resolve()), []);
  return (
    <Page title="My experiments">
      <section>
        <h2>My experiments</h2>
        {SITE && (
          <p class="quiet">
            They are in this browser alone, and go if its data is cleared. Download any that matter.
          </p>
        )}
        <Refused why={error.value} />
        {list.value?.length === 0 && (
          <p class="quiet">
            None yet. Open one from the gallery, set it up, and choose Save in its File menu.
          </p>
        )}
        <div class="cards">
          {list.value?.map((saved) => <SavedCard key={saved.id} saved={saved} onChange={reload} />)}
        </div>
      </section>
    </Page>
  );
}

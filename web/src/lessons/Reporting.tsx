import { useSignal } from "@preact/signals";
import type { Experiment } from "../experiment.ts";
import { api } from "../site.ts";
import { Dialog, Form } from "../ui/Dialog.tsx";
import { downloadReport } from "./report.tsx";
import { NameField } from "./Whose.tsx";

type Props = { experiment: Experiment };

export function ReportButton({ experiment, picture }: Props & { picture(): string }) {
  const asking = useSignal(false), { notebook } = experiment, close = () => asking.value = false;
  const opened = experiment.opened.value!, { answers } = notebook.pages.value;
  async function write({ name, remarks }: Record<string, string>) {
    notebook.change({ name: name.trim() });
    if (remarks !== undefined) notebook.note("answers", remarks);
    downloadReport(opened, await notebook.whole(), (table) => notebook.fitted(table), picture());
    close();
  }
  return (
    <>
      <button type="button" onClick={() => asking.value = true}>Report…</button>
      {asking.value && (
        <Dialog title="Report" onClose={close}>
          <p class="quiet">
            One page with your answers, tables, plots and the picture, to print or hand in. To go on
            from it later, on any computer, drop it on this experiment.
          </p>
          <Form action="Download the report" onSubmit={write}>
            <NameField experiment={experiment} />
            {!opened.lesson?.steps.length && (
              <label class="field">
                What you found
                <textarea name="remarks" rows={4} maxlength={5000} defaultValue={answers[0]} />
              </label>
            )}
          </Form>
        </Dialog>
      )}
    </>
  );
}

export function HandInButton({ experiment }: Props) {
  const stage = useSignal<"" | "asking" | "done">(""), close = () => stage.value = "";
  async function handIn({ name }: Record<string, string>) {
    experiment.notebook.change({ name: name.trim() });
    await experiment.settled();
    await api("POST", "reports", { session: experiment.connection.session });
    stage.value = "done";
  }
  return (
    <>
      <button type="button" onClick={() => stage.value = "asking"}>Hand in</button>
      {stage.value && (
        <Dialog title={stage.value === "done" ? "Handed in" : "Hand in"} onClose={close}>
          {stage.value === "done"
            ? <p>Your teacher has it. If you hand it in again, that takes its place.</p>
            : (
              <Form action="Hand it in" onSubmit={handIn}>
                <p class="quiet">Your answers and tables go to whoever gave you this link.</p>
                <NameField experiment={experiment} />
              </Form>
            )}
        </Dialog>
      )}
    </>
  );
}

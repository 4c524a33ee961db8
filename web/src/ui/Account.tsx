import { useSignal } from "@preact/signals";
import { dropAllDrafts, noteSignIn } from "../bookmark.ts";
import { dropOwnNotebooks } from "../lessons/shelf.ts";
import { api, visit } from "../site.ts";
import { Field, Form } from "./Dialog.tsx";
import { Page } from "./Page.tsx";

/** Only ever to one of our own pages. */
function goOn(): void {
  noteSignIn();
  const wanted = new URLSearchParams(location.search).get("next") ?? "/gallery";
  const next = Object.assign(document.createElement("a"), { href: wanted });
  location.replace(next.origin === location.origin ? next.href : "/gallery");
}

function NewPassword({ label }: { label: string }) {
  return (
    <Field
      label={`${label} (8 characters or more)`}
      type="password"
      name="password"
      autocomplete="new-password"
      minlength={8}
    />
  );
}

function OldPassword({ name, label }: { name: string; label: string }) {
  return <Field label={label} type="password" name={name} autocomplete="current-password" />;
}

export function SignIn() {
  const joining = useSignal(false), title = joining.value ? "Sign up" : "Sign in";
  const path = joining.value ? "account" : "account/login";
  return (
    <Page title={title}>
      <section class="sheet">
        <h2>{title}</h2>
        <Form key={title} action={title} onSubmit={(form) => api("POST", path, form).then(goOn)}>
          <Field label="Name" type="text" name="name" autocomplete="username" maxlength={60} />
          {joining.value
            ? <NewPassword label="Password" />
            : <OldPassword name="password" label="Password" />}
          {joining.value && visit.value?.invitation && (
            <Field label="Invitation code" type="text" name="invitation" autocomplete="off" />
          )}
        </Form>
        <button type="button" class="link" onClick={() => joining.value = !joining.value}>
          {joining.value ? "I have an account" : "I need an account"}
        </button>
      </section>
    </Page>
  );
}

export function Account() {
  const changed = useSignal(false), changes = useSignal(0);
  const leave = () => dropAllDrafts().then(() => location.assign("/sign-in"));
  async function change(form: object) {
    changed.value = false;
    await api("PUT", "account/password", form);
    changed.value = true;
    changes.value++; // which empties the form
  }
  return (
    <Page title="Account">
      <section class="sheet">
        <h2>{visit.value?.name ?? "Account"}</h2>
        <Form action="Sign out" onSubmit={() => api("DELETE", "account/login").then(leave)} />
      </section>
      <section class="sheet">
        <h2>Password</h2>
        <p class="quiet" role="status">
          {changed.value ? "It has been changed." : "A change signs you out everywhere else."}
        </p>
        <Form
          key={changes.value}
          action="Change password"
          onSubmit={change}
        >
          <OldPassword name="old" label="Present password" />
          <NewPassword label="New password" />
        </Form>
      </section>
      <section class="sheet">
        <h2>Delete the account</h2>
        <p class="quiet">Your experiments and their links go with it, for good.</p>
        <Form
          action="Delete my account"
          danger
          onSubmit={(form) => api("DELETE", "account", form).then(dropOwnNotebooks).then(leave)}
        >
          <OldPassword name="password" label="Password, to confirm" />
        </Form>
      </section>
    </Page>
  );
}

// Modal dialogs. The browser traps the focus in one, closes it on Escape, and gives the focus back.

import { fill, h, said } from "../dom.js";
import { field } from "./fields.js";
import { icon } from "./icons.js";
import { failure } from "./states.js";
import { toast } from "./toast.js";

export function closeDialogs() {
  document.querySelectorAll("dialog").forEach((each) => each.close());
}

export function dialog(title, ...content) {
  const node = h(
    "dialog",
    { "aria-label": title, onclose: () => node.remove(), onclick: ({ target }) => target.closest("a") && node.close() },
    h("h2", title),
    content,
    h("button.plain.close", { "aria-label": "Close", onclick: () => node.close() }, icon("close")),
  );
  document.body.append(node);
  node.showModal();
  return node;
}

/**
 * Ask, then run `work` with the form's values, and hand its result to `then`. With `word`, that must be typed.
 * The focus starts on Cancel, or with `isForm` on the first field.
 */
export function confirming({ title, body, verb, word, isDangerous = true, isForm = false, work, then }) {
  const problem = h("div");
  const submit = h("button", { class: isDangerous ? "danger solid" : "primary", disabled: Boolean(word) }, verb);
  const cancel = h("button", { type: "button", autofocus: !word && !isForm, onclick: () => node.close() }, "Cancel");
  const oninput = ({ target }) => (submit.disabled = target.value.trim() !== word);
  const typed =
    word &&
    field(["Type “", said(word), "” to confirm"], h("input", { autofocus: true, autocomplete: "off", oninput }));
  const form = h("form.stack", { onsubmit }, body, typed, problem, h("div.actions.end", cancel, submit));
  const node = dialog(title, form);

  async function onsubmit(event) {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    cancel.disabled = true;
    try {
      const result = await work(Object.fromEntries(new FormData(form)));
      node.close();
      then(result);
    } catch (error) {
      if (node.open) fill(problem, failure(error));
      else toast(error.message, { isBad: true });
      submit.ariaDisabled = null;
      cancel.disabled = false;
    }
  }
}

/**
 * The same, for work whose extent can change while the user reads. `look` finds out what the work would do,
 * `extent` puts that in a string, and `describe` gives the arguments of `confirming`. If the extent is another
 * by the time that the user confirms, they are asked again.
 */
export async function confirmingAfresh({ look, extent, describe }, changed) {
  const plan = changed ?? (await look());
  const { body, work, then, ...rest } = describe(plan);
  const notice = h(
    "p.notice.warn",
    { role: "alert" },
    "This has changed while you were reading, so nothing was done yet.",
  );
  confirming({
    ...rest,
    body: [changed && notice, body],
    async work(values) {
      const now = await look();
      return extent(now) === extent(plan) ? { done: await work(values) } : { now };
    },
    then: ({ done, now }) => (now ? confirmingAfresh({ look, extent, describe }, now) : then(done)),
  });
}

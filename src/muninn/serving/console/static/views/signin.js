// Asking for a key.

import { fill, h } from "../dom.js";
import { field } from "../parts/fields.js";

/** `enter` tries a key. `error` is why the last one stopped working. */
export function signIn(enter, error) {
  const box = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    placeholder: "mnn_…",
    "aria-describedby": "problem",
  });
  const problem = h("div", { id: "problem", role: "alert" });
  const tell = (text) => fill(problem, text && h("p.notice.bad", text));
  const onsubmit = async (event) => {
    event.preventDefault();
    const key = box.value.trim();
    if (!/^\w+$/.test(key))
      return tell("That is not an API key. One starts with mnn_, and has only letters and digits after that.");
    await enter(key).catch((refusal) => tell(refusal.message));
  };
  tell(error?.message);
  return h(
    "main.doorway",
    h(
      "form.card.stack",
      { onsubmit },
      h("h1.brand", h("img", { src: "icon.svg", alt: "" }), "Muninn"),
      h("p", "See what your agents remember, and why."),
      field("API key", box),
      problem,
      h("button.primary", "Sign in"),
      h(
        "p.quiet",
        "An admin makes a key with ",
        h("code", "muninn keys create"),
        ". With ",
        h("code", "muninn ui"),
        ", follow the link that it printed. The key is forgotten when you close the tab.",
      ),
    ),
  );
}

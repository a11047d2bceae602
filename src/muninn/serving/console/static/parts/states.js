// Loading, empty and failed.

import { fill, h, spoken } from "../dom.js";

const TITLES = {
  forbidden: "Your key does not allow this",
  invalid_input: "Muninn could not use that",
  rate_limited: "Too many requests",
  unreachable: "No connection",
  damaged: "The store is damaged",
};

export function waiting() {
  return h("div.waiting", { role: "status" }, spoken("Loading"), h("i"), h("i"), h("i"));
}

export function empty(title, text, ...actions) {
  return h("div.empty", h("h2", title), text && h("p", text), actions.some(Boolean) && h("div.actions", actions));
}

export function failure(error, retry) {
  if (!error.code) reportError(error); // the console's own fault
  return h(
    "div.notice.bad",
    { role: "alert" },
    h("div", h("strong", TITLES[error.code] ?? "That did not work"), h("p.text", error.message)),
    retry && h("button", { onclick: retry }, "Try again"),
  );
}

function missing({ message }) {
  return empty("Not found", [message, " It may have been erased, or be hidden from this agent."]);
}

/** A node that waits, and then holds what `make` resolves to, or why it failed. */
export function loading(make) {
  const node = h("div.stack");
  const attempt = async () => {
    fill(node, waiting());
    try {
      fill(node, await make());
    } catch (error) {
      fill(node, error.code === "not_found" ? missing(error) : failure(error, attempt));
    }
  };
  attempt();
  return node;
}

// A word on what was just done. It goes with its view, and until then one that offers a way back stays.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";

const SECONDS = 6;
const region = document.getElementById("toasts");

let shownAt;

export const clearToasts = () => fill(region);

/** One that was made just after going to another address is about that one. */
export const clearToastsOfOtherViews = () => location.hash === shownAt || clearToasts();

export function toast(text, { undo, isBad } = {}) {
  const dismiss = () => {
    if (node.contains(document.activeElement)) document.querySelector("main")?.focus({ preventScroll: true });
    node.remove();
  };
  const node = h(
    "div.toast",
    { class: isBad && "bad" },
    h("span", text),
    undo && h("button", { onclick: acting(() => (dismiss(), undo())) }, "Undo"),
    h("button.plain", { onclick: dismiss, "aria-label": "Dismiss" }, icon("close")),
  );
  fill(region, node);
  shownAt = location.hash;
  if (!undo && !isBad) setTimeout(dismiss, SECONDS * 1000);
}

/** A button's listener that runs once at a time, and says so if it fails. The button keeps the focus meanwhile. */
export function acting(work) {
  return async ({ currentTarget: button }) => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    try {
      await work(button);
    } catch (error) {
      if (!error.code) reportError(error);
      if (error.code !== "unauthenticated") toast(error.message, { isBad: true });
    } finally {
      button.ariaDisabled = null;
    }
  };
}

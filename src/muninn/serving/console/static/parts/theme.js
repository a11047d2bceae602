// Light, dark, or as the system has it. The choice is all that the console keeps after the tab is closed.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";

const NAME = "muninn.theme";
const THEMES = ["system", "light", "dark"];
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(NAME) ?? "system";

export function themeButton() {
  const label = () => fill(button, icon("theme"), `Theme: ${root.dataset.theme}`);
  const button = h("button.plain", {
    onclick() {
      root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
      localStorage.setItem(NAME, root.dataset.theme);
      label();
    },
  });
  return label();
}

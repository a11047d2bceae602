// Labelled inputs, and forms whose state is the address.

import { h } from "../dom.js";
import { zone } from "../format.js";

export function field(label, input) {
  return h("label.field", h("span", label), input);
}

/** An input for the parameter `name`. Its id lets it have the focus again when the view is drawn anew. */
export function input(page, name, attributes = {}) {
  return h("input", { name, id: `field-${name}`, value: page.params[name], autocomplete: "off", ...attributes });
}

/** Its label names the zone in which the date is read. */
export function dateField(page, name, label, type = "date") {
  return field(`${label} (${zone})`, input(page, name, { type }));
}

/** `options` has a label for each value. */
export function choices(options, chosen, attributes) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, (Array.isArray(options) ? options : Object.entries(options)).map(option));
}

export function select(page, name, options) {
  return choices(options, page.params[name], { name, id: `field-${name}`, onchange: submitForm });
}

/** The fields behind `page.reach`. */
export function reachFields(page) {
  return [
    dateField(page, "as_of", "As of"),
    page.personId && checkbox(page, "workspace", "Include the workspace"),
    page.project && checkbox(page, "alone", "Leave out the workspace"),
  ];
}

export function checkbox(page, name, label) {
  const box = input(page, name, {
    type: "checkbox",
    value: "1",
    checked: Boolean(page.params[name]),
    onchange: submitForm,
  });
  return h("label.check", box, label);
}

/** Submitting it puts its values in the address, and takes out those that `reset` names. */
export function filters(page, children, reset = {}) {
  const onsubmit = (event) => {
    event.preventDefault();
    const named = [...event.target.elements].filter((each) => each.name);
    const values = named.map((each) => [each.name, each.type === "checkbox" && !each.checked ? "" : each.value.trim()]);
    page.go(page.linkWith({ ...reset, ...Object.fromEntries(values) }));
  };
  return h("form.filters", { onsubmit }, children);
}

export const apply = (label = "Apply") => h("button", { id: "apply" }, label);

export const TIERS = { "": "All", episodic: "Episodes", semantic: "Facts", procedural: "Procedures" };

function submitForm({ target }) {
  target.form.requestSubmit();
}

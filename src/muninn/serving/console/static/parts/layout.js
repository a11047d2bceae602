// The pieces that views are laid out with.

import { h, said } from "../dom.js";

export function heading(title, lead, ...actions) {
  return h(
    "div.heading",
    h("div", h("h1", title), lead && h("p.quiet", lead)),
    actions.some(Boolean) && h("div.actions", actions),
  );
}

export function section(title, ...content) {
  return h("section.stack", h("h2", title), content);
}

export function card(title, ...content) {
  return h("section.card.stack", h("h2", title), content);
}

/** Text to take elsewhere, exactly as it is. */
export function verbatim(...content) {
  return h("pre.verbatim", content);
}

export function badge(text, tone, title) {
  return h("span.badge", { class: tone, title }, text);
}

/** Pairs of a name and a value. Those with no value are left out. */
export function properties(pairs) {
  const given = pairs.filter(([, value]) => value || value === 0);
  const shown = (value) => (typeof value === "string" ? said(value) : value);
  return h(
    "dl.properties",
    given.map(([name, value]) => [h("dt", said(name)), h("dd", shown(value))]),
  );
}

/** Each is a label, an address, and whether it is the current one. */
export function tabs(label, items) {
  const tab = ([text, href, isCurrent], place) =>
    h("a", { href, id: `tab-${place}`, "aria-current": isCurrent && "page" }, text);
  return h("nav.tabs", { "aria-label": label }, items.map(tab));
}

/** Who acted. The caller chooses the agent's name, so the API key comes first. */
export function actorOf(agent, key) {
  return h("span", key && ["key ", h("code", key), " as "], said(agent));
}

/** Small facts in a row. */
export function meta(...items) {
  return h(
    "p.meta",
    items.filter(Boolean).map((each) => h("span", each)),
  );
}

/** A table, for `pager` to fill. At phone width each row is a small card. */
export function table(label, columns) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((each) => h("th", { scope: "col" }, each)),
    ),
  );
  const list = h("tbody");
  return { list, frame: h("div.card.flush", h("table", { "aria-label": label }, head, list)) };
}

export const row = (...cells) =>
  h(
    "tr",
    cells.map((cell) => h("td", cell)),
  );

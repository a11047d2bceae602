// The bar that says, and changes, the tenant, the agent and the person.

import { addressOf } from "../address.js";
import { fill, h, said } from "../dom.js";
import { count, cut } from "../format.js";
import { dialog } from "./dialog.js";
import { field } from "./fields.js";
import { icon } from "./icons.js";
import { finder, nameOf } from "./identity.js";
import { pager } from "./pager.js";
import { loading } from "./states.js";

export function scopeBar(page, route) {
  const { key } = page.me;
  const whose = said(page.personId ? "…" : "Workspace");
  if (page.personId) {
    const named = (person) => fill(whose, person ? nameOf(person) : "Unknown person");
    page.person().then(named, () => named(null));
  }
  return h(
    "div.scope",
    { role: "region", "aria-label": "Whose memory" },
    choice("Tenant", said(cut(page.tenant, 40)), !key?.tenant && (() => chooseTenant(page))),
    choice("Agent", said(cut(page.agent, 40)), !key?.agent && (() => chooseAgent(page))),
    !route?.isTenantWide && choice("Memory", whose, () => choosePerson(page)),
  );
}

function choice(label, value, onclick) {
  const content = [h("span.quiet", label), " ", value];
  return onclick
    ? h("button.choice", { id: `choose-${label}`, "aria-haspopup": "dialog", onclick }, content, icon("down"))
    : h("span.choice", { title: "Your key sets this" }, content);
}

function chooseTenant(page) {
  const view = page.id || page.personId ? "search" : page.view;
  const list = async () => (await page.call("admin.tenants")).map((name) => ({ name }));
  chooseName(page, "Choose a tenant", "Nothing crosses from one tenant to another.", list, (tenant) =>
    addressOf(view, null, { tenant }),
  );
}

function chooseAgent(page) {
  const list = async () => (page.can("admin") ? page.call("admin.agents") : []);
  const lead = "You see what the agent sees: its own records, and those that are shared with it.";
  chooseName(page, "Choose an agent", lead, list, (agent) => page.linkWith({ agent, weights: null }));
}

function chooseName(page, title, lead, list, linkTo) {
  const box = h("input", { type: "search", required: true, autocomplete: "off", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    page.go(linkTo(box.value.trim()));
  };
  const draw = ({ name, records }) =>
    h(
      "li.headline",
      h("a.text", { href: linkTo(name) }, said(name)),
      records && h("span.quiet", count(records, "record")),
    );
  const options = async () => {
    const [all, node] = [await list(), h("div")];
    const narrow = () => {
      const items = all.filter(({ name }) => name.toLowerCase().includes(box.value.trim().toLowerCase()));
      return fill(node, pager(page, { items, draw }));
    };
    box.addEventListener("input", narrow);
    return narrow();
  };
  const form = h("form.filters.wide", { onsubmit }, field("Name", box), h("button", "Switch"));
  dialog(title, h("div.stack", h("p.quiet", lead), form, loading(options)));
}

function choosePerson(page) {
  const stays = ["search", "records", "graph"].includes(page.view);
  const linkTo = (person) => page.link(stays ? page.view : person ? "person" : "search", { person, q: page.params.q });
  const workspace = page.personId && h("p", h("a", { href: linkTo(null) }, "Back to the workspace"));
  dialog("Choose a person", h("div.stack", workspace, finder(page, linkTo)));
}

/** For a view that is empty: the records may be another agent's, or for an operator in another tenant. */
export function otherAgents(page) {
  if (page.me.key?.agent) return null;
  if (!page.can("admin")) return h("button", { onclick: () => chooseAgent(page) }, "Choose another agent");
  return loading(async () => {
    const agents = await page.call("admin.agents");
    const tenants = !agents.length && page.can("operator") ? await page.call("admin.tenants") : [];
    if (tenants.some((name) => name !== page.tenant)) {
      return h("button", { onclick: () => chooseTenant(page) }, "Choose another tenant");
    }
    const others = agents.filter(({ name }) => name !== page.agent);
    const busiest = others.sort((one, other) => other.records - one.records).slice(0, 4);
    return h(
      "div.actions",
      busiest.map(({ name }) => h("a.button", { href: page.linkWith({ agent: name }) }, "Look as ", said(name))),
    );
  });
}

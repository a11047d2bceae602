// The bar that says, and changes, the tenant, the agent, and the person or project.

import { addressOf } from "../address.js";
import { fill, h, said } from "../dom.js";
import { count, cut, dateOf, zone } from "../format.js";
import { dialog } from "./dialog.js";
import { field } from "./fields.js";
import { icon } from "./icons.js";
import { finder, nameOf } from "./identity.js";
import { pager } from "./pager.js";
import { empty, loading } from "./states.js";

export function scopeBar(page, route) {
  const { key } = page.me;
  const whose = said(page.personId ? "…" : cut(page.project ?? "Workspace", 60));
  if (page.personId) {
    const named = (person) => fill(whose, person ? nameOf(person) : "Unknown person");
    page.person().then(named, () => named(null));
  }
  return h(
    "div.scope",
    { role: "region", "aria-label": "Whose memory" },
    choice("Tenant", said(cut(page.tenant, 40)), !key?.tenant && (() => chooseTenant(page))),
    choice("Agent", said(cut(page.agent, 40)), !key?.agent && (() => chooseAgent(page))),
    !route?.isTenantWide && choice("Memory", whose, () => chooseMemory(page)),
    h("span.quiet.zone", `Times are in ${zone}`),
  );
}

function choice(label, value, onclick) {
  const content = [h("span.quiet", label), " ", value];
  return onclick
    ? h("button.choice", { id: `choose-${label}`, "aria-haspopup": "dialog", onclick }, content, icon("down"))
    : h("span.choice", { title: "Your key sets this" }, content);
}

function chooseTenant(page) {
  const view = page.id || page.personId || page.project ? "search" : page.view;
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

function chooseMemory(page) {
  const stays = ["search", "context", "records", "graph"].includes(page.view);
  const linkTo = (memory) =>
    page.link(stays ? page.view : memory.person ? "person" : "search", { ...memory, q: page.params.q });
  const workspace =
    (page.personId || page.project) && h("p", h("a", { href: linkTo({ person: null }) }, "Back to the workspace"));
  const projects = async () => {
    const items = await page.call("projects");
    const draw = ({ name, records }) =>
      h(
        "li.headline",
        h("a.text", { href: linkTo({ project: name }) }, said(name)),
        h("span.quiet", count(records, "record")),
      );
    return (
      items.length > 0 && [
        h("h3.caption", "Projects"),
        pager(page, { items, draw, step: 5 }),
        h("h3.caption", "People"),
      ]
    );
  };
  dialog(
    "Choose a memory",
    h(
      "div.stack",
      workspace,
      loading(projects),
      finder(page, (person) => linkTo({ person })),
    ),
  );
}

/** For a view that shows today whatever the date in the address, which other views go by. */
export function undated(page) {
  const date = page.params.as_of;
  if (!date) return null;
  const text = `This is as of today. Search, Context and Graph are as of ${dateOf(date)}.`;
  return h("p.notice", h("span", text), h("a", { href: page.linkWith({ as_of: null }) }, "Clear the date"));
}

/** For a view that is empty under a date or a kind. `what` is what there is none of, as in "facts". */
export function nothingThen(page, what) {
  const { as_of: date, tier } = page.params;
  return empty(
    `No ${what}${date ? ` as of ${dateOf(date)}` : ""}`,
    [date && "Only what held on that day counts. ", tier && "Other kinds of record are left out."],
    date && h("a.button", { href: page.linkWith({ as_of: null }) }, "Look at today"),
    tier && h("a.button", { href: page.linkWith({ tier: null }) }, "Look at every kind"),
  );
}

/** For a view that is empty with no filter. It leads to wherever the records are instead. */
export function nothingHere(page, title, text, ...actions) {
  return loading(async () => {
    const [reason, ...ways] = (await elsewhere(page)) ?? [];
    return empty(title, [text, text && reason && " ", reason], ...ways, ...actions);
  });
}

/** A sentence and some buttons, if there may be records of other agents, people, projects or tenants. */
async function elsewhere(page) {
  const isWorkspace = !page.personId && !page.project;
  const go = (view, label) => h("a.button", { href: page.link(view) }, label);
  if (!page.can("admin")) {
    return [
      "Each agent sees its own records and those shared with it, and each person and project has a memory apart.",
      !page.me.key?.agent && h("button", { onclick: () => chooseAgent(page) }, "Choose another agent"),
      isWorkspace && h("button", { onclick: () => chooseMemory(page) }, "Choose another memory"),
    ];
  }
  const others = (await page.ask("console.writers")).filter(({ name }) => name !== page.agent).slice(0, 4);
  if (others.length) {
    const lookAs = ({ name }) => h("a.button", { href: page.linkWith({ agent: name }) }, "Look as ", said(name));
    const reason = [
      `Other agents have records in ${page.place}, and “`,
      said(page.agent),
      "” sees only those that they share.",
    ];
    return [reason, ...(page.me.key?.agent ? [] : others.map(lookAs))];
  }
  if (!isWorkspace) return null;
  const { people, projects, records } = await page.call("stats");
  if (people || projects) {
    const whom = [people > 0 && count(people, "person", "people"), projects > 0 && count(projects, "project")];
    return [
      `There are memories apart from the workspace: those of ${whom.filter(Boolean).join(" and ")}.`,
      people > 0 && go("people", "Go to the people"),
      projects > 0 && go("projects", "Go to the projects"),
    ];
  }
  return records ? null : otherTenants(page);
}

/** A sentence and a button, for an operator in an empty tenant. */
export async function otherTenants(page) {
  const tenants = page.can("operator") ? await page.call("admin.tenants") : [];
  if (!tenants.some((name) => name !== page.tenant)) return null;
  return ["The store has other tenants.", h("button", { onclick: () => chooseTenant(page) }, "Choose another tenant")];
}

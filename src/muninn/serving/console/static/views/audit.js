// The audit log, and verifying its chains.

import { fill, h, said } from "../dom.js";
import { count, endOf, exactly, words } from "../format.js";
import { dialog } from "../parts/dialog.js";
import { apply, dateField, field, filters, input, select } from "../parts/fields.js";
import { finder, personLink } from "../parts/identity.js";
import { actorOf, badge, heading, meta, row, table } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { recordLink } from "../parts/record.js";
import { empty, loading } from "../parts/states.js";

const KINDS = {
  "": "All but reads",
  all: "All",
  change: "Changes",
  read: "Reads",
  refusal: "Refusals",
  admin: "Admin calls",
  erasure: "Erasures",
};
const ACTIONS = {
  "": "Any",
  "person.link,person.unlink,people.reject": "Links between people",
  "admin.approve,admin.reject": "Quarantine decisions",
  "admin.retract,admin.undo": "Rollbacks",
  "admin.export,person.export,project.export": "Exports",
  "console.sign_in": "Sign-ins",
  "admin.create_key,admin.revoke_key": "Keys",
  "admin.place_hold,admin.release_hold": "Legal holds",
  "admin.configure,admin.set_weights": "Settings",
  "write,supersede": "Writes",
  "forget,expire": "Deletions",
};
const TONES = { change: "good", refusal: "warn", erasure: "bad", admin: "outline" };
const USUAL = { status: "active", trust: "standard" };
const UNSHOWN = ["key", "signature", "public_key"];

export function audit(page) {
  const { kind, action, actor, key_id: key, about, id, since, until } = page.params;
  const wanted = { action: action?.split(","), actor, key, person: about, id, since, until: endOf(until) };
  const next = (cursor) =>
    page.call("admin.audit", {
      ...wanted,
      kind: kind === "all" ? null : kind,
      reads: Boolean(kind),
      newest_first: true,
      cursor,
    });
  const verdict = h("div", { role: "status" });
  const verify = async () => {
    const { spaces, entries } = await page.call("check");
    return h(
      "p.notice.good",
      `No damage: ${count(entries, "log entry", "log entries")} in ${count(spaces, "space")} match their chains and records.`,
    );
  };
  const isFiltered = kind || Object.values(wanted).some(Boolean);
  const withReads = h("a.button", { href: page.linkWith({ kind: "all" }) }, "Include reads");
  const none = () => empty(isFiltered ? "No entries match" : "Nothing has changed yet", null, !kind && withReads);
  const choosePerson = () =>
    dialog(
      "Choose a person",
      finder(page, (person) => page.linkWith({ about: person })),
    );
  return [
    heading(
      "Audit log",
      "Who did what, latest first. It holds ids and times, and never content or queries.",
      h("button", { onclick: () => fill(verdict, loading(verify)) }, "Verify the chains"),
    ),
    verdict,
    filters(page, [
      field("Kind", select(page, "kind", KINDS)),
      field("Action", select(page, "action", action && !ACTIONS[action] ? { ...ACTIONS, [action]: action } : ACTIONS)),
      dateField(page, "since", "From"),
      dateField(page, "until", "To"),
      field("Actor", input(page, "actor")),
      field("Key id", input(page, "key_id", { list: "keys" })),
      keyList(page),
      field("Record id", input(page, "id")),
      field("Person id", input(page, "about")),
      h("button", { type: "button", onclick: choosePerson }, "Find a person…"),
      apply(),
      isFiltered && h("a.button", { href: page.link("audit") }, "Clear"),
    ]),
    pager(page, {
      next,
      draw: (entry) => line(page, entry),
      none,
      name: "audit",
      step: 50,
      ...table("Audit log", ["When", "Kind", "Actor", "Action", "Records"]),
    }),
  ];
}

/** What the field for a key offers. Without it, an id can still be typed. */
function keyList(page) {
  const list = h("datalist", { id: "keys" });
  const option = ({ id, name, role }) => h("option", { value: id }, name ?? role);
  page.call("admin.keys", { include_revoked: true }).then(
    (keys) => fill(list, keys.map(option)),
    () => null,
  );
  return list;
}

function line(page, { at, kind, actor, key, action, ids, detail }) {
  const link = (id) => h("a.block", { href: recordLink(page, id) }, h("code", id));
  const plain = Object.entries(detail).filter(
    ([name, value]) => typeof value !== "object" && !UNSHOWN.includes(name) && USUAL[name] !== value,
  );
  const told = ([name, value]) => {
    if (name === "person" || name === "other") return [name === "other" && "and ", personLink(page, value)];
    return value === true ? words(name) : [`${words(name)} `, said(String(value))];
  };
  const many = () =>
    h("details", h("summary", count(ids.length, "record")), pager(page, { items: ids, draw: link, list: h("div") }));
  return row(
    exactly(at),
    badge(kind, TONES[kind]),
    actorOf(actor, key),
    h(
      "div.action",
      h("a", { href: page.linkWith({ action }), title: "Show only these" }, action),
      meta(...plain.map(told)),
    ),
    ids.length > 1 ? many() : ids.map(link),
  );
}

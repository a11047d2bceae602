// The audit log, and verifying its chains.

import { fill, h, said } from "../dom.js";
import { count, exactly, startOf, words } from "../format.js";
import { apply, field, filters, input, select } from "../parts/fields.js";
import { actorOf, badge, heading, meta, row, table } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { recordLink } from "../parts/record.js";
import { empty, loading } from "../parts/states.js";

const KINDS = {
  "": "All",
  change: "Changes",
  read: "Reads",
  refusal: "Refusals",
  admin: "Admin calls",
  erasure: "Erasures",
};
const TONES = { change: "good", refusal: "warn", erasure: "bad", admin: "outline" };

export function audit(page) {
  const { kind, actor, key_id: key, about, id, since } = page.params;
  const next = (cursor) =>
    page.call("admin.audit", { kind, actor, key, person: about, id, since: startOf(since), newest_first: true, cursor });
  const verdict = h("div", { role: "status" });
  const verify = async () => {
    const { spaces, entries } = await page.call("check");
    return h(
      "p.notice.good",
      `No damage: ${count(entries, "log entry", "log entries")} in ${count(spaces, "space")} match their chains and records.`,
    );
  };
  const isFiltered = kind || actor || key || about || id || since;
  const none = () => empty(isFiltered ? "No entries match" : "Nothing has happened yet");
  return [
    heading(
      "Audit log",
      "Who did what, latest first. It holds ids and times, and never content or queries.",
      h("button", { onclick: () => fill(verdict, loading(verify)) }, "Verify the chains"),
    ),
    verdict,
    filters(page, [
      field("Kind", select(page, "kind", KINDS)),
      field("Actor", input(page, "actor")),
      field("Key id", input(page, "key_id")),
      field("Person id", input(page, "about")),
      field("Record id", input(page, "id")),
      field("Since", input(page, "since", { type: "date" })),
      apply(),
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

function line(page, { at, kind, actor, key, action, ids, detail }) {
  const link = (id) => h("a.block", { href: recordLink(page, id) }, h("code", id));
  const plain = Object.entries(detail).filter(
    ([name, value]) => typeof value !== "object" && !["key", "signature", "public_key"].includes(name),
  );
  const many = () =>
    h("details", h("summary", count(ids.length, "record")), pager(page, { items: ids, draw: link, list: h("div") }));
  return row(
    exactly(at),
    badge(kind, TONES[kind]),
    actorOf(actor, key),
    h("div.action", action, meta(...plain.map(([name, value]) => [`${words(name)} `, said(String(value))]))),
    ids.length > 1 ? many() : ids.map(link),
  );
}

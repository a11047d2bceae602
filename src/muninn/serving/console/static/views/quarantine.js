// The queue of untrusted records.

import { fill, h, said } from "../dom.js";
import { count, cut, moment } from "../format.js";
import { apply, field, filters, input } from "../parts/fields.js";
import { memoryOf } from "../parts/identity.js";
import { badge, heading, meta } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { fullText, metadataOf, readersOf, recordLink } from "../parts/record.js";
import { recordsIn } from "../parts/retraction.js";
import { empty } from "../parts/states.js";
import { acting } from "../parts/toast.js";

export function quarantine(page) {
  const { writer, source } = page.params;
  const next = (cursor) => page.call("admin.quarantined", { agent: writer, source, cursor });
  const none = () =>
    writer || source
      ? empty("Nothing in quarantine matches")
      : empty("Nothing is waiting", "Tool output and other untrusted writes wait here for your review.");
  return [
    heading("Quarantine", "Untrusted writes, oldest first. Until you approve one, only its writer sees it."),
    filters(page, [field("Written by", input(page, "writer")), field("Source", input(page, "source")), apply()]),
    pager(page, { next, draw: (record) => entry(page, record), none, name: "quarantine" }),
  ];
}

/** A decision stays in its row, so that the queue does not move under the reviewer's hand. */
function entry(page, record) {
  const { id, version, source } = record;
  const actions = h("div.actions", { tabindex: -1 });
  const decided = (...outcome) => fill(actions, outcome).focus();
  const approve = async () => {
    const { records } = await page.call("admin.approve", { id, if_version: version });
    decided(
      badge("Approved", "good"),
      records.length > 1 && h("span.quiet", `with ${count(records.length - 1, "record")} derived from it`),
    );
  };
  const reject = async () => {
    const done = await page.call("admin.reject", { id });
    const undo = async () => {
      await page.call("admin.undo", { id: done.id });
      decided(choices());
    };
    const derived = recordsIn(done.records) - 1;
    decided(
      badge("Rejected", "bad"),
      derived > 0 && h("span.quiet", `with ${count(derived, "record")} derived from it`),
      h("button.small", { onclick: acting(undo) }, "Undo"),
    );
  };
  const choices = () => [
    h("button.primary", { onclick: acting(approve), "aria-describedby": `text-${id}` }, "Approve"),
    h("button.danger", { onclick: acting(reject), "aria-describedby": `text-${id}` }, "Reject"),
    h("a", { href: recordLink(page, id, "lineage") }, "Lineage"),
    source && h("a", { href: page.link("rollback", { by: "source", value: source }) }, "Roll back its source"),
  ];
  return h(
    "li.stack.tight",
    h("div", { id: `text-${id}` }, fullText(record.content, 600)),
    // The source is not a link: nobody has vouched for it.
    meta(
      ["for ", memoryOf(page, id)],
      moment(record.stored_at),
      ["agent ", said(record.editor ?? record.agent)],
      ["would be ", readersOf(record)],
      source && ["from ", said(cut(source, 200))],
    ),
    metadataOf(record) && h("details", h("summary", "Metadata"), metadataOf(record)),
    fill(actions, choices()),
  );
}

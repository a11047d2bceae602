// One record: its text, its fields and its versions.

import { h, said } from "../dom.js";
import { capital, count, moment, words } from "../format.js";
import { confirmErasure } from "../parts/erasure.js";
import { badge, card, heading, meta, properties, section, tabs } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { fullText, kindOf, marks, metadataOf, readersOf, recordLink, sourceOf } from "../parts/record.js";
import { loading } from "../parts/states.js";

export function record(page) {
  return loading(async () => {
    const { versions, isHidden } = await versionsOf(page);
    const latest = versions.at(-1);
    const usage = isHidden ? null : await page.call("usage", { id: page.id });
    const asOwner =
      !page.me.key?.agent &&
      h("a.button", { href: page.linkWith({ agent: latest.agent }) }, "Look as ", said(latest.agent));
    return [
      recordHeading(page, latest),
      isHidden &&
        h(
          "div.notice",
          h("p", "The agent “", said(page.agent), "” cannot see this record. As an admin, you see its latest version."),
          asOwner,
        ),
      h(
        "div.split",
        h(
          "div.stack",
          h("div.card.stack.content", fullText(latest.content), h("span.marks", marks(latest))),
          latest.claim && card("What it asserts", claimOf(page, latest.claim)),
          metadataOf(latest) && card("Metadata", metadataOf(latest)),
          versions.length > 1 &&
            section(
              count(versions.length, "version"),
              pager(page, { items: versions.toReversed(), draw: versionRow, step: 10 }),
            ),
        ),
        card("Details", details(page, latest, usage)),
      ),
    ];
  });
}

/** It is above the lineage too. */
export function recordHeading(page, record) {
  const erase = () =>
    confirmErasure(page, {
      title: "Erase this record?",
      what: "It is deleted with all its versions and facts, and so is everything that any agent derived from it.",
      run: (reason) => page.call("admin.erase", { id: record.id, ...reason }),
    });
  const actions = page.can("admin") && [
    h("a.button", { href: page.link("audit", { person: null, id: record.id }) }, "Audit trail"),
    h("button.danger", { onclick: erase }, "Erase…"),
  ];
  const tab = (label, view) => [label, recordLink(page, record.id, view), page.view === view];
  return [
    heading(capital(kindOf(record)), h("code", record.id), actions),
    tabs("This record", [
      tab("Details", "record"),
      tab(page.can("admin") ? "Lineage and rollback" : "Lineage", "lineage"),
    ]),
  ];
}

/** Not `get`, which would count as a use of the record. */
async function versionsOf(page) {
  try {
    return { versions: await page.call("history", { id: page.id }) };
  } catch (error) {
    if (error.code !== "not_found" || !page.can("admin")) throw error;
    return { versions: [(await page.call("admin.lineage", { id: page.id })).record], isHidden: true };
  }
}

function claimOf(page, { subject, predicate, object, negated, type }) {
  const entity = (name) => h("a", { href: page.link("graph", { entity: name }) }, said(name));
  return properties([
    ["Subject", entity(subject)],
    ["Predicate", `${negated ? "not " : ""}${words(predicate)}`],
    ["Object", entity(object)],
    ["Type", type],
  ]);
}

function details(page, record, usage) {
  const link = (id) => h("a.block", { href: recordLink(page, id) }, h("code", id));
  const session =
    record.session &&
    h("a", { href: page.link("records", { session: record.session, order: "oldest" }) }, said(record.session));
  return properties([
    ["When", moment(record.at)],
    ["True until", record.valid_until && moment(record.valid_until)],
    ["Replaced by", record.superseded_by && link(record.superseded_by)],
    ["Stored", moment(record.stored_at)],
    ["Expires", record.expires_at && moment(record.expires_at)],
    ["Status", record.status],
    ["Trust", record.trust],
    ["Owner", record.agent],
    ["Edited by", record.editor],
    ["Readers", readersOf(record)],
    ["Speaker", record.speaker],
    ["Role", record.role],
    ["Channel", record.channel],
    ["Session", session],
    ["Source", record.source && sourceOf(record.source)],
    ["Derived from", record.derived_from.length > 0 && record.derived_from.map(link)],
    ["Key", record.key],
    ["Importance", record.importance],
    ["Pinned", { true: "in every context block", false: "never shown unasked" }[record.pinned]],
    [
      "Recalled",
      usage && (usage.count ? [count(usage.count, "time"), ", last on ", moment(usage.last_read)] : "never"),
    ],
  ]);
}

function versionRow(version) {
  return h(
    "li",
    h(
      "div.headline",
      fullText(version.content, 400),
      h("span.marks", version.concurrent.length > 0 && badge("concurrent", "warn"), marks(version)),
    ),
    meta(`version ${version.version}`, moment(version.stored_at), ["by ", said(version.editor ?? version.agent)]),
    metadataOf(version) && h("details", h("summary", "Metadata"), metadataOf(version)),
  );
}

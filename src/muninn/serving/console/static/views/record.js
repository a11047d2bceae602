// One record: its text, its fields and its versions.

import { h, said } from "../dom.js";
import { capital, count, dateOf, moment, words } from "../format.js";
import { corrections } from "../parts/editing.js";
import { eraseRecords } from "../parts/erasure.js";
import { memoryOf } from "../parts/identity.js";
import { badge, card, heading, meta, properties, section, tabs } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { fullText, kindOf, marks, metadataOf, readersOf, recordLink, sourceOf } from "../parts/record.js";
import { loading } from "../parts/states.js";
import { acting } from "../parts/toast.js";

export function record(page) {
  return loading(async () => {
    const [{ versions, isHidden }, whose] = await Promise.all([versionsOf(page), page.whose(page.id)]);
    const latest = versions.at(-1);
    const shown = versions.find(({ version }) => String(version) === page.params.version) ?? latest;
    const usage = isHidden ? null : await page.call("usage", { id: page.id });
    return [
      recordHeading(page, latest, whose),
      isHidden && hiddenNotice(page, latest),
      shown !== latest && earlierNotice(page, shown, latest),
      h(
        "div.split",
        h(
          "div.stack",
          h(
            "div.card.stack.content",
            fullText(shown.content),
            h("span.marks", marks(shown)),
            shown === latest && !isHidden && page.can("writer") && corrections(page, latest, whose),
          ),
          shown.claim && card("What it asserts", claimOf(page, shown.claim, whose)),
          metadataOf(shown) && card("Metadata", metadataOf(shown)),
          versions.length > 1 &&
            section(
              count(versions.length, "version"),
              pager(page, { items: versions.toReversed(), draw: versionRow, step: 10 }),
            ),
        ),
        card("Details", details(page, shown, whose, usage)),
      ),
    ];
  });
}

/** It is above the lineage too. An extracted fact is erased only with its episode, which says the same. */
export function recordHeading(page, record, { episode }) {
  const actions = page.can("admin") && [
    h("a.button", { href: page.link("audit", { person: null, id: record.id, kind: "all" }) }, "Audit trail"),
    h(
      "button.danger",
      { onclick: acting(() => eraseRecords(page, [episode ?? record.id])) },
      episode ? "Erase its episode…" : "Erase…",
    ),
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

function hiddenNotice(page, { agent }) {
  return h(
    "div.notice",
    h("p", "The agent “", said(page.agent), "” cannot see this record. As an admin, you see its latest version."),
    !page.me.key?.agent && h("a.button", { href: page.linkWith({ agent }) }, "Look as ", said(agent)),
  );
}

function earlierNotice(page, shown, latest) {
  const date = page.params.as_of;
  return h(
    "div.notice.warn",
    h(
      "p",
      `This is version ${shown.version}${date ? `, which held on ${dateOf(date)}` : ""}. It has been changed since.`,
    ),
    h("a.button", { href: page.linkWith({ version: null }) }, `Show version ${latest.version}, the latest`),
  );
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

function claimOf(page, { subject, predicate, object, negated, type }, { person, project }) {
  const entity = (name) => h("a", { href: page.link("graph", { person, project, entity: name }) }, said(name));
  return properties([
    ["Subject", entity(subject)],
    ["Predicate", `${negated ? "not " : ""}${words(predicate)}`],
    ["Object", entity(object)],
    ["Type", type],
  ]);
}

function details(page, record, { person, project }, usage) {
  const link = (id) => h("a.block", { href: recordLink(page, id) }, h("code", id));
  const session =
    record.session &&
    h(
      "a",
      { href: page.link("records", { person, project, session: record.session, order: "oldest" }) },
      said(record.session),
    );
  return properties([
    ["Memory", memoryOf(page, record.id)],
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

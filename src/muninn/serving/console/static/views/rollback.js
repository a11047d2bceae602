// Rolling back a source, a site, an agent or a record; and undoing past rollbacks.

import { h, said } from "../dom.js";
import { count, cut, moment } from "../format.js";
import { confirming } from "../parts/dialog.js";
import { apply, dateField, field, filters, input, select } from "../parts/fields.js";
import { memoryOf } from "../parts/identity.js";
import { actorOf, badge, card, heading, row, section, table } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { recordLink } from "../parts/record.js";
import { announceUndo, preview } from "../parts/retraction.js";
import { empty, loading } from "../parts/states.js";

const TARGETS = new Map([
  ["source", ["A source", "Its address or name"]],
  ["site", ["A whole web site", "Its domain"]],
  ["agent", ["What an agent wrote", "Its name"]],
  ["id", ["One record", "Its id"]],
]);
const KINDS = {
  record: "A record",
  source: "A source",
  site: "A web site",
  agent: "An agent’s writes",
  rejection: "Rejected in quarantine",
};

export function rollback(page) {
  const { value, since, until } = page.params;
  const by = TARGETS.has(page.params.by) ? page.params.by : "source";
  const target = { [by]: value, ...(by === "agent" && { since, until }) };
  const form = filters(page, [
    field(
      "Withdraw",
      select(
        page,
        "by",
        [...TARGETS].map(([name, [label]]) => [name, label]),
      ),
    ),
    h("div.grow", field(TARGETS.get(by)[1], input(page, "value"))),
    by === "agent" && [
      dateField(page, "since", "From", "datetime-local"),
      dateField(page, "until", "To", "datetime-local"),
    ],
    apply("Preview"),
  ]);
  const planned = async () => preview(page, target, await page.call("admin.retract", { ...target, dry_run: true }));
  return [
    heading("Rollback", "Withdraw something that was wrong, with all that followed from it."),
    card("Preview a rollback", form, value && loading(planned)),
    section(
      "Past rollbacks",
      loading(() => past(page)),
    ),
  ];
}

async function past(page) {
  const all = await page.all((cursor) => page.call("admin.retractions", { cursor }));
  const undo = (each) =>
    confirming({
      title: "Undo this rollback?",
      body: [
        what(page, each),
        h("p", "What it withdrew comes back, but for anything that another rollback also covers."),
      ],
      verb: "Undo it",
      isDangerous: false,
      work: () => page.call("admin.undo", { id: each.id }),
      then: (undone) => announceUndo(page, undone),
    });
  const draw = (each) =>
    row(
      moment(each.at),
      what(page, each),
      count(each.records, "version"),
      actorOf(each.actor, each.key),
      each.undone_at
        ? badge("undone", null, each.undone_at)
        : h("button.small", { onclick: () => undo(each) }, "Undo…"),
    );
  const none = () => empty("Nothing has been rolled back");
  return pager(page, {
    items: all.reverse(),
    draw,
    none,
    name: "past",
    ...table("Past rollbacks", ["When", "What", "Withdrew", "By", "State"]),
  });
}

function what(page, { kind, target, records, examples }) {
  const example = ({ id, content }) =>
    h("p.quiet", h("a", { href: recordLink(page, id) }, said(cut(content, 100))), " · in ", memoryOf(page, id));
  const gone = records ? "Its records have since been deleted." : "It had written nothing that was in force.";
  return h(
    "div",
    KINDS[kind] ?? kind,
    target && [": ", said(target)],
    examples.length ? examples.map(example) : h("p.quiet", gone),
  );
}

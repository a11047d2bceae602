// Browsing records.

import { h, said } from "../dom.js";
import { endOf } from "../format.js";
import { addButton } from "../parts/editing.js";
import { TIERS, apply, dateField, field, filters, input, select } from "../parts/fields.js";
import { heading } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { recordRow } from "../parts/record.js";
import { nothingHere, undated } from "../parts/scope.js";
import { empty } from "../parts/states.js";

export function records(page) {
  const { tier, session, since, until, order } = page.params;
  const wanted = {
    tiers: tier ? [tier] : undefined,
    session,
    since,
    until: endOf(until),
    newest_first: !order,
  };
  return [
    heading("Records", ["All that the agent “", said(page.agent), `” may see in ${page.place}.`], addButton(page)),
    undated(page),
    filters(page, [
      field("Kind", select(page, "tier", TIERS)),
      field("Order", select(page, "order", { "": "Last written first", oldest: "First written first" })),
      field("Session", input(page, "session")),
      dateField(page, "since", "From"),
      dateField(page, "until", "To"),
      apply(),
    ]),
    recordList(page, wanted),
  ];
}

export function recordList(page, wanted, step) {
  const none = () => {
    if (wanted.tiers || wanted.session || wanted.since || wanted.until) {
      return empty("No records match", null, h("a.button", { href: page.link("records") }, "Clear the filters"));
    }
    return nothingHere(page, `No records in ${page.place} for this agent`);
  };
  const next = (cursor) => page.ask("records", { ...wanted, cursor });
  return pager(page, { next, draw: (record) => recordRow(page, record), none, name: "records", step });
}

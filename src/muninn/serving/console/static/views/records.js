// Browsing records.

import { h, said } from "../dom.js";
import { endOf, startOf } from "../format.js";
import { TIERS, apply, field, filters, input, select } from "../parts/fields.js";
import { heading } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { recordRow } from "../parts/record.js";
import { otherAgents } from "../parts/scope.js";
import { empty } from "../parts/states.js";

export function records(page) {
  const { tier, session, since, until, order } = page.params;
  const wanted = {
    tiers: tier ? [tier] : undefined,
    session,
    since: startOf(since),
    until: endOf(until),
    newest_first: !order,
  };
  return [
    heading("Records", [
      "All that the agent “",
      said(page.agent),
      `” may see in ${page.personId ? "this person’s memory" : "the workspace"}.`,
    ]),
    filters(page, [
      field("Kind", select(page, "tier", TIERS)),
      field("Order", select(page, "order", { "": "Last written first", oldest: "First written first" })),
      field("Session", input(page, "session")),
      field("From", input(page, "since", { type: "date" })),
      field("To", input(page, "until", { type: "date" })),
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
    const text = [
      "The agent “",
      said(page.agent),
      "” sees no records here. Each agent sees its own and those shared with it, and each person has a memory apart.",
    ];
    return empty("Nothing here yet", text, otherAgents(page));
  };
  const next = (cursor) => page.ask("records", { ...wanted, cursor });
  return pager(page, { next, draw: (record) => recordRow(page, record), none, name: "records", step });
}

// Facts over time: a bar for each stretch in which a fact held. Each bar's row says the same in words.

import { h, said } from "../dom.js";
import { cut, day, words } from "../format.js";
import { pager } from "../parts/pager.js";
import { recordLink } from "../parts/record.js";

const TICKS = 4;
const DAY = 86_400_000;

/** `assertions` are semantic records, with those that were superseded. */
export function factsOverTime(page, assertions) {
  const topics = topicsOf(assertions);
  const now = Date.now();
  const first = topics.reduce((least, { spans }) => Math.min(least, spans[0].from), now - TICKS * DAY);
  const latest = topics.reduce((most, { spans }) => Math.max(most, spans.at(-1).from), now);
  const place = (time) => (Math.min(time, latest) - first) / (latest - first);
  const subjects = new Set(topics.map(({ subject }) => subject));

  const line = ({ record, from, until }) => {
    const holds = until > now;
    const period = until === Infinity ? `since ${day(from)}` : `${day(from)} – ${day(until)}`;
    const value = record.claim ? `${record.claim.negated ? "not " : ""}${record.claim.object}` : record.content;
    return h(
      "div.span",
      { class: holds ? "holds" : "ended" },
      h("p", h("a", { href: recordLink(page, record.id) }, said(cut(value, 90))), " ", h("span.quiet", period)),
      h("span.track", { "aria-hidden": "true" }, h("i", { vars: { from: place(from), until: place(until) } })),
    );
  };
  const draw = ({ subject, predicate, spans }) =>
    h(
      "li",
      h(
        "h3",
        subjects.size > 1 && subject && subject !== "user" && [said(cut(subject, 40)), " "],
        said(words(predicate)),
      ),
      pager(page, { items: spans.toReversed(), draw: line, step: 6, list: h("div") }),
    );
  const tick = (_, each) =>
    h("span", each === TICKS - 1 && latest === now ? "now" : day(first + ((latest - first) * each) / (TICKS - 1)));
  const list = h("ul");
  const axis = h("p.axis", { "aria-hidden": "true" }, Array.from({ length: TICKS }, tick));
  return pager(page, { items: topics, draw, name: "facts", step: 8, list, frame: h("div.card.spans", axis, list) });
}

/** Those that changed come first, and then the latest. */
function topicsOf(assertions) {
  const ordered = assertions.toSorted((one, other) => Date.parse(one.at) - Date.parse(other.at));
  const groups = Map.groupBy(ordered, ({ claim }) => JSON.stringify([claim?.subject.toLowerCase(), claim?.predicate]));
  const topics = [...groups.values()].map((records) => ({
    subject: records[0].claim?.subject,
    predicate: records[0].claim?.predicate ?? "noted",
    spans: spansOf(records),
  }));
  const hasChanged = ({ spans }) => spans.some(({ until }) => until !== Infinity);
  return topics.sort(
    (one, other) => hasChanged(other) - hasChanged(one) || other.spans.at(-1).from - one.spans.at(-1).from,
  );
}

/** A fact that is said again while it holds is one stretch. */
function spansOf(records) {
  const [spans, lastOf] = [[], new Map()];
  for (const record of records) {
    const [from, until] = [Date.parse(record.at), record.valid_until ? Date.parse(record.valid_until) : Infinity];
    const value = record.claim ? `${record.claim.negated} ${record.claim.object.toLowerCase()}` : record.content;
    const last = lastOf.get(value);
    if (last && from <= last.until) last.until = Math.max(last.until, until);
    else spans.push(lastOf.set(value, { record, from, until }).get(value));
  }
  return spans;
}

// A record, as every view shows it.

import { fill, h, said } from "../dom.js";
import { cut, moment, number } from "../format.js";
import { memoryOf } from "./identity.js";
import { badge, meta } from "./layout.js";

const TIERS = { episodic: "episode", semantic: "fact", procedural: "procedure", working: "working memory" };
const TONES = { quarantined: "warn", retracted: "bad", untrusted: "warn", verified: "good" };
const PREVIEW = 320;

export const kindOf = (record) => (record.entity ? "entity" : (TIERS[record.tier] ?? record.tier));

export const recordLink = (page, id, view = "record", params = {}) => page.link(view, params, id);

/** Only what is out of the ordinary. */
export function marks({ status, trust, pinned }) {
  return [
    pinned && badge("pinned", "good"),
    status !== "active" && badge(status, TONES[status]),
    trust !== "standard" && badge(trust, TONES[trust]),
  ];
}

export function readersOf({ visibility }) {
  return Array.isArray(visibility)
    ? ["shared with ", visibility.map((name, place) => [place > 0 && ", ", said(name)])]
    : visibility;
}

/** A web address is a link that tells its site nothing. Any other source is text. */
export function sourceOf(source) {
  if (!/^https?:\/\/\S+$/i.test(source) || !URL.canParse(source)) return said(cut(source, 200));
  const link = h("a", { target: "_blank", rel: "noopener noreferrer", dir: "ltr" }, cut(source, 200));
  link.href = new URL(source).href;
  return link;
}

export function about(record, { timed = true, memory } = {}) {
  return meta(
    memory && ["in ", memory],
    timed && moment(record.at),
    record.speaker || record.role ? ["said by ", said(record.speaker ?? record.role)] : kindOf(record),
    record.channel,
    ["agent ", said(record.agent)],
    readersOf(record),
    record.version > 1 && `version ${record.version}`,
    record.source && ["from ", said(cut(record.source.replace(/^https?:\/\//, ""), 48))],
  );
}

/** A link to it, which by default is the start of its text; and its marks. */
export function headline(page, record, { text = cut(record.content, PREVIEW), version, badges } = {}) {
  const link = h("a.text", { href: recordLink(page, record.id, "record", { version }), dir: "auto" }, text);
  return h("div.headline", link, h("span.marks", badges, marks(record)));
}

export function recordRow(page, record) {
  return h("li", headline(page, record), about(record));
}

/** For a list that reaches across the tenant, where two people's records may read the same. */
export function placedRow(page, record) {
  return h("li", headline(page, record), about(record, { memory: memoryOf(page, record.id) }));
}

/** All of a text. A long one is folded at first. */
export function fullText(text, folded = 2000) {
  const start = cut(text, folded);
  const block = h("p.text", { dir: "auto", tabindex: -1 }, start);
  const onclick = ({ target }) => {
    fill(block, text).focus({ preventScroll: true });
    target.remove();
  };
  return h(
    "div",
    block,
    start !== text && h("button.small", { onclick }, `Show all ${number(text.length)} characters`),
  );
}

export function metadataOf({ metadata }) {
  return Object.keys(metadata).length > 0 && h("pre", JSON.stringify(metadata, null, 2));
}

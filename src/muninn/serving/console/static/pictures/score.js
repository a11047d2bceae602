// A score as a bar of its parts, which unfolds into the same as a table.

import { h, spoken } from "../dom.js";
import { words } from "../format.js";
import { inFamilies, partsOf } from "../parts/signals.js";

/** `scale` is the score that would fill the bar. */
export function scoreParts(hit, scale) {
  const shares = partsOf(hit);
  const families = inFamilies(Object.keys(shares));
  const parts = families.flatMap(({ family, signals }) =>
    signals.map((signal) => ({ ...signal, share: shares[signal.name], class: `family-${family}` })),
  );
  const segment = (part) =>
    h("i", {
      class: part.class,
      title: `${words(part.name)} ${part.share.toFixed(3)}`,
      vars: { share: part.share / scale },
    });
  const line = (part) =>
    h(
      "tr",
      { class: part.class },
      h("th", { scope: "row" }, h("i.swatch"), words(part.name)),
      h("td.quiet", part.meaning),
      h("td.figure", part.share < 0.0005 ? "<0.001" : part.share.toFixed(3)),
    );
  return h(
    "details.score",
    h(
      "summary",
      spoken("Score "),
      h("span.figure", hit.score.toFixed(2)),
      h("span.bar", { "aria-hidden": "true" }, parts.map(segment)),
      h("span.why", "Why"),
    ),
    h(
      "table",
      { "aria-label": "The parts of the score" },
      h("tbody", parts.toSorted((one, other) => other.share - one.share).map(line)),
    ),
  );
}

export function scoreLegend(hits) {
  const names = new Set(hits.flatMap((hit) => Object.keys(partsOf(hit))));
  const entry = ({ family, label }) => h("span", { class: `family-${family}` }, h("i.swatch"), label);
  return h("p.legend", { "aria-hidden": "true" }, inFamilies([...names]).map(entry));
}

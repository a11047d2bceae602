// Search: what an agent would recall, and why.

import { note, noted } from "../address.js";
import { fill, h, said, spoken } from "../dom.js";
import { count, cut, number } from "../format.js";
import { TIERS, checkbox, field, filters, input, reachFields, select } from "../parts/fields.js";
import { badge, heading } from "../parts/layout.js";
import { matchingPart } from "../parts/matches.js";
import { about, headline, recordLink } from "../parts/record.js";
import { nothingHere, nothingThen } from "../parts/scope.js";
import { failure, loading, waiting } from "../parts/states.js";
import { trialOf, weightsPanel } from "../parts/weights.js";
import { scoreLegend, scoreParts } from "../pictures/score.js";
import { overview } from "./overview.js";

const STEP = 10;
const FACTS = 6;

export function search(page) {
  const box = input(page, "q", {
    type: "search",
    "aria-label": "Question or words",
    placeholder: "Ask as an agent would",
    "data-first": !page.params.q,
  });
  const form = filters(page, [
    h("div.query", box, h("button.primary", { id: "apply" }, "Search")),
    field("Kind", select(page, "tier", TIERS)),
    reachFields(page),
    page.params.q && checkbox(page, "deep", "Deep recall"),
    page.params.q && !page.personId && checkbox(page, "everywhere", "All projects"),
  ]);
  return [
    heading("Search", "What the agent would recall, and why. Looking here does not count as a use."),
    form,
    page.params.q ? results(page) : overview(page),
  ];
}

function results(page) {
  const { q, tier, as_of: asOf, deep, everywhere } = page.params;
  const status = h("p.quiet", { role: "status" });
  const legend = h("div");
  const found = h("div.stack", waiting());
  let limit = noted("hits") ?? STEP;
  let asked = 0;
  let usual;

  const recall = (weights) =>
    page.ask("recall", {
      query: q,
      limit,
      tiers: tier ? [tier] : undefined,
      ...page.reach,
      deep: Boolean(deep),
      all_projects: Boolean(everywhere),
      weights,
      preview: true,
    });

  async function run(focusAt) {
    const turn = ++asked;
    const trial = trialOf(page);
    try {
      const reply = await recall(trial);
      if (!trial || usual?.limit !== limit) usual = { limit, hits: (trial ? await recall() : reply).hits };
      if (turn !== asked) return;
      show(reply, trial && usual.hits.map(({ id }) => id));
      if (focusAt)
        [...found.querySelectorAll("a.text")]
          .slice(0, focusAt + 1)
          .at(-1)
          ?.focus();
    } catch (error) {
      if (turn === asked)
        fill(
          found,
          failure(error, () => run()),
        );
    }
  }

  function show({ hits, degraded, candidates }, before) {
    const scale = Math.max(1, ...hits.map(({ score }) => score));
    const more = () => {
      note({ hits: (limit += STEP) });
      run(hits.length);
    };
    fill(status, `${count(hits.length, "hit")}, of ${number(candidates)} scored`, before && ", with trial weights");
    fill(legend, scoreLegend(hits));
    if (!hits.length) {
      const what = tier ? TIERS[tier].toLowerCase() : "memories";
      return fill(found, tier || asOf ? nothingThen(page, what) : nothingHere(page, "Nothing to recall"));
    }
    fill(
      found,
      degraded &&
        h(
          "p.notice.warn",
          "Meaning could not be searched everywhere, so some records could match by their words only.",
        ),
      hits.every(({ weak }) => weak) && h("p.notice", "Every hit is weak: the memory probably has no answer to this."),
      h(
        "ol.rows.hits",
        { "aria-label": "Hits" },
        hits.map((hit, place) => hitRow(page, hit, scale, before && moved(before.indexOf(hit.id), place))),
      ),
      hits.length === limit &&
        h("div.foot", h("span.quiet", `The best ${number(limit)}`), h("button", { onclick: more }, "Show more")),
    );
  }

  const isOpen = noted("weights") ?? (Boolean(page.params.weights) || matchMedia("(min-width: 70rem)").matches);
  const summary = h("summary", { id: "weights", onclick: () => note({ weights: !panel.open }) }, h("h2", "Weights"));
  const panel = h(
    "details.card.weights",
    { open: isOpen },
    summary,
    h(
      "button.small.shortcut",
      { onclick: () => (found.querySelector("a, button") ?? toWeights).focus() },
      "Back to the hits",
    ),
    loading(() => weightsPanel(page, () => run())),
  );
  const openWeights = () => {
    note({ weights: (panel.open = true) });
    summary.focus();
  };
  const toWeights = h("button.small.shortcut", { onclick: openWeights }, "Skip to the weights");
  run();
  return h("div.split.lead-aside", h("div.stack.tight", h("div.between", status, toWeights, legend), found), panel);
}

function hitRow(page, hit, scale, movement) {
  const marks = [
    movement,
    hit.project && badge(said(cut(hit.project, 24)), "outline", "Its project"),
    hit.weak && badge("weak", "outline", "Probably not an answer"),
    hit.outdated && badge("outdated", "warn", "It states a fact that has since been replaced"),
    hit.duplicates.length > 0 &&
      badge(`${number(hit.duplicates.length + 1)} times`, null, "Other records have the same text"),
  ];
  const fact = (each) =>
    h(
      "a.chip",
      { href: recordLink(page, each.id), class: each.status },
      said(cut(each.content, 80)),
      each.status !== "active" && spoken(` (${each.status})`),
    );
  const facts = hit.facts.filter(({ id }) => id !== hit.id);
  return h(
    "li",
    { class: hit.weak && "weak" },
    headline(page, hit.record, {
      text: matchingPart(hit),
      version: page.params.as_of && hit.record.version,
      badges: marks,
    }),
    about(hit.record),
    facts.length > 0 &&
      h(
        "p.chips",
        spoken("Facts: "),
        facts.slice(0, FACTS).map(fact),
        facts.length > FACTS && h("span.quiet", `and ${facts.length - FACTS} more`),
      ),
    scoreParts(hit, scale),
  );
}

/** Against the saved weights. */
function moved(was, place) {
  if (was < 0) return badge("new", "good", "Not among these with the saved weights");
  return was !== place && badge(was > place ? `up ${was - place}` : `down ${place - was}`, was > place && "good");
}

// The queue of people who may be one person.

import { fill, h, said } from "../dom.js";
import { moment } from "../format.js";
import { confirming } from "../parts/dialog.js";
import { attributesOf, avatar, kindName, nameOf } from "../parts/identity.js";
import { badge, heading, properties, tabs } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { empty, loading } from "../parts/states.js";
import { acting, toast } from "../parts/toast.js";

const STRENGTHS = [
  [0.9998, "Very strong evidence"],
  [0.995, "Strong evidence"],
  [0.95, "Some evidence"],
  [0, "Weak evidence"],
];
const AGAINST = /^(different |talked about different |names agree only)/;

export function links(page) {
  const status = page.params.status === "rejected" ? "rejected" : "proposed";
  const next = (cursor) => page.call("people.candidates", { status, cursor });
  const none = () =>
    status === "rejected"
      ? empty("No pair has been rejected")
      : empty("No candidates", "Upkeep compares people’s attributes, and proposes those who may be one.");
  const look = async () => {
    await page.call("flush");
    page.refresh();
    toast("The candidates are up to date.");
  };
  return [
    heading(
      "Candidate links",
      "People who may be one person, likeliest first. Nobody is linked until you say so.",
      page.can("writer") && h("button", { id: "look", onclick: acting(look) }, "Look for matches now"),
    ),
    tabs("Candidates", [
      ["Proposed", page.link("links"), status === "proposed"],
      ["Rejected", page.link("links", { status: "rejected" }), status === "rejected"],
    ]),
    pager(page, {
      next,
      draw: (candidate) => entry(page, candidate),
      none,
      name: "links",
      step: 10,
      list: h("ul.stack"),
    }),
  ];
}

function entry(page, { id, people, score, evidence, status }) {
  const actions = h("div.actions", { tabindex: -1 });
  const force = status === "rejected";
  const link = () =>
    confirming({
      title: "Link these two people?",
      body: h(
        "p",
        force && h("strong", "Someone marked them as different people. "),
        "Each one’s history becomes the other’s too, for every agent. You can unlink them on the person’s page.",
      ),
      verb: force ? "Link them anyway" : "Link them",
      isDangerous: force,
      work: () => page.call("people.confirm", { id, force }),
      then: (person) =>
        fill(
          actions,
          badge("Linked", "good"),
          h("a", { href: page.link("person", { person: person.id }) }, "Open ", said(nameOf(person))),
        ).focus(),
    });
  const reject = async () => {
    await page.call("people.reject", { id });
    fill(actions, badge("Kept apart"), h("span.quiet", "They will not be proposed again.")).focus();
  };
  const choices = [
    h("button.primary", { onclick: link }, "Same person…"),
    status === "proposed" && h("button", { onclick: acting(reject) }, "Different people"),
  ];
  return h(
    "li.card.stack",
    verdict(score, evidence),
    h(
      "div.pair",
      people.map((person) => loading(() => side(page, person))),
    ),
    page.can("writer") && fill(actions, choices),
  );
}

/** The score is a chance, and nearly every candidate's rounds to 1, so it is told by how far it is from that. */
function verdict(score, evidence) {
  const strength = STRENGTHS.find(([least]) => score >= least)[1];
  const sides = Object.groupBy(evidence, (each) => (AGAINST.test(each) ? "Against" : "For"));
  const line = (side) =>
    sides[side] &&
    h(
      "p.chips",
      h("span.quiet", side),
      sides[side].map((each) => h("span.chip", { class: side === "Against" && "warn" }, said(each))),
    );
  return h("div.stack.tight", h("h2", strength), line("For"), line("Against"));
}

async function side(page, id) {
  const person = await page.call("person.resolve", {}, { id });
  if (!person) return h("p.quiet", "This person has been erased.");
  return [
    h("p.person", avatar(person), h("a.text", { href: page.link("person", { person: id }) }, said(nameOf(person)))),
    properties([
      ...person.identifiers.slice(0, 5).map(({ kind, value }) => [kindName(kind), value]),
      ["And", person.identifiers.length > 5 && `${person.identifiers.length - 5} more identifiers`],
      ...attributesOf(person).sort(([a], [b]) => a.localeCompare(b)),
      ["Last seen", person.last_seen && moment(person.last_seen)],
    ]),
  ];
}

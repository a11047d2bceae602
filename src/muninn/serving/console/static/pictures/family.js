// A lineage as a picture: a column of cards for each generation. The cards are lists of links, and say in words
// what the lines between them show.

import { note, noted } from "../address.js";
import { fill, h, said, spoken, svg } from "../dom.js";
import { count, cut, number } from "../format.js";
import { badge } from "../parts/layout.js";
import { kindOf, marks, recordLink } from "../parts/record.js";
import { generations } from "./generations.js";

const CARD = { width: 196, height: 88 };
const GAP = { x: 44, y: 12 };
const HEAD = 30;
const AT_FIRST = { cards: 4, steps: 6 };
const MORE = 20;
const VERBS = {
  source: "from the source",
  derived_from: "derived from",
  extracted_from: "extracted from",
  through_forgotten: "through a forgotten record, from",
};

/** `fates` has a label and a tone for the id of each record that a previewed rollback would change. */
export function family(page, lineage, fates) {
  const all = generations(lineage);
  const open = { steps: AT_FIRST.steps, ...noted("family") };
  const frame = h("div.family", { role: "group", "aria-label": "Lineage, by generation", tabindex: 0 });
  const foot = h("div.foot");
  const widen = (name, size, focus) => {
    open[name] = size;
    note({ family: open });
    draw();
    (document.getElementById(focus) ?? frame).focus();
  };
  draw();
  requestAnimationFrame(() => {
    // The record, with at least the edge of the next generation beside it.
    const own = frame.querySelector(".own").closest("section");
    frame.scrollLeft = own.offsetLeft - Math.max(0, (frame.clientWidth - 2 * CARD.width) / 2);
  });
  return h("div.stack", frame, foot);

  function draw() {
    const columns = all.filter(({ step }) => Math.abs(step) <= open.steps);
    const limit = ({ step, members }) => {
      const wanted = open[step] ?? AT_FIRST.cards;
      return members.length === wanted + 1 ? members.length : wanted;
    };
    const rows = (column) => Math.min(column.members.length, limit(column) + 1);
    const centred = Math.min(AT_FIRST.cards + 1, Math.max(...columns.map(rows)));
    const drop = (column) => (Math.max(0, centred - rows(column)) * (CARD.height + GAP.y)) / 2;
    // Those that are folded away all stand at their column's last card.
    const places = new Map(
      columns.flatMap((column, across) =>
        column.members.map((node, down) => [
          node,
          {
            x: across * (CARD.width + GAP.x),
            y: HEAD + drop(column) + Math.min(down, limit(column)) * (CARD.height + GAP.y) + CARD.height / 2,
          },
        ]),
      ),
    );
    const drawColumn = (column) => {
      const { step, members } = column;
      const [shown, hidden] = [members.slice(0, limit(column)), members.slice(limit(column))];
      const onclick = () => widen(step, shown.length + MORE, `card-${hidden[0].key}`);
      const affected = hidden.filter(({ key }) => fates.has(key)).length;
      const more = h(
        "button.kin.folded",
        { onclick },
        `${number(hidden.length)} more`,
        affected > 0 && badge(`${number(affected)} affected`, "bad"),
      );
      return h(
        "section",
        h("h2.caption", titleOf(column), members.length > 1 && ` · ${number(members.length)}`),
        h(
          "ul",
          { vars: { drop: `${drop(column)}px` } },
          shown.map((node) => h("li", card(node))),
          hidden.length > 0 && h("li", more),
        ),
      );
    };
    const vars = {
      width: `${CARD.width}px`,
      height: `${CARD.height}px`,
      "gap-x": `${GAP.x}px`,
      "gap-y": `${GAP.y}px`,
      head: `${HEAD}px`,
    };
    fill(frame, h("div.generations", { vars }, lines(places, fates), columns.map(drawColumn)));
    const further = all.length - columns.length;
    const deepen = h(
      "button",
      { id: "deepen", onclick: () => widen("steps", open.steps + MORE, "deepen") },
      "Show more generations",
    );
    fill(
      foot,
      further > 0 && [h("span.quiet", `${count(further, "generation is", "generations are")} not drawn`), deepen],
    );
  }

  function card({ key, record, source, step, parents }) {
    const id = `card-${key}`;
    if (!record)
      return h(
        "div.kin.source",
        { id, tabindex: -1, title: source },
        h("span.clamp", said(cut(source, 120))),
        h("span.quiet", "source"),
      );
    const fate = fates.get(key);
    const origins = [...parents]
      .slice(0, 3)
      .map(([parent, how]) => `; ${VERBS[how]} ${cut(parent.source ?? parent.record.content, 40)}`);
    return h(
      "a.kin",
      {
        id,
        href: recordLink(page, key, step ? "lineage" : "record"),
        class: [step === 0 && "own", fate?.tone, record.status].filter(Boolean).join(" "),
      },
      h("span.clamp", { dir: "auto" }, cut(record.content, 120)),
      h(
        "span.quiet",
        (fate ? badge(fate.label, fate.tone) : marks(record).find(Boolean)) ?? `${kindOf(record)} · `,
        said(record.agent),
      ),
      spoken(origins),
    );
  }
}

function titleOf({ step, members }) {
  if (step === 0) return "This record";
  if (members.every(({ source }) => source)) return members.length > 1 ? "Sources" : "Source";
  return `${count(Math.abs(step), "step")} ${step < 0 ? "back" : "on"}`;
}

function lines(places, fates) {
  const paths = new Map();
  for (const [node, to] of places) {
    for (const [parent, how] of node.parents) {
      const from = places.get(parent);
      if (!from) continue;
      const [start, bend] = [from.x + CARD.width, GAP.x / 2];
      const d = `M${start} ${from.y}C${start + bend} ${from.y} ${to.x - bend} ${to.y} ${to.x} ${to.y}`;
      const isCut = fates.get(node.key)?.tone === "bad" && fates.get(parent.key)?.tone === "bad";
      paths.set(d, `${how} ${isCut ? "bad" : ""}`);
    }
  }
  return svg(
    "svg",
    { "aria-hidden": "true" },
    [...paths].map(([d, kind]) => svg("path", { d, class: kind })),
  );
}

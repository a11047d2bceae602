// Rolling back: the preview, the confirmation and the undo.

import { h, said } from "../dom.js";
import { count, number } from "../format.js";
import { confirming } from "./dialog.js";
import { pager } from "./pager.js";
import { recordRow } from "./record.js";
import { empty } from "./states.js";
import { toast } from "./toast.js";

const EFFECTS = [
  ["records", "bad", "withdrawn", "Records that would be withdrawn"],
  ["facts", "bad", "extracted facts go too", "Facts that would go with them"],
  ["restored", "good", "true again", "What would hold again"],
  ["quarantined", "warn", "back in quarantine", "What would return to quarantine"],
];

/** How many records these versions belong to. */
export const recordsIn = (versions) => new Set(versions.map(({ id }) => id)).size;

/** `plan` is the dry run of `admin.retract` for `target`. */
export function preview(page, target, plan) {
  const blocks = target.source || target.site;
  const isEmpty = !plan.records.length && !plan.facts.length && !plan.restored.length;
  const button = h(
    "button.danger.solid",
    { id: "roll-back", onclick: () => confirm(page, target, plan) },
    "Roll back…",
  );
  const others =
    plan.same_site.length > 0 &&
    h(
      "p",
      "These pages of the same site would stay: ",
      plan.same_site.slice(0, 20).map((name, place) => [place > 0 && ", ", said(name)]),
    );
  if (isEmpty) {
    const text = blocks
      ? "Check the spelling. Rolling it back anyway quarantines whatever it writes later."
      : "Nothing that is in force matches.";
    return h("div.stack", empty("Nothing would be withdrawn", text, blocks && button), others);
  }
  const figure = ([name, tone, label]) =>
    h("li", { class: plan[name].length > 0 && tone }, h("strong", number(recordsIn(plan[name]))), " ", label);
  const listing = ([name, , , title]) =>
    plan[name].length > 0 &&
    h(
      "details",
      h("summary", title),
      pager(page, { items: plan[name], step: 10, draw: (each) => recordRow(page, each) }),
    );
  const writers = plan.agents.length > 0 && [
    "Written by ",
    plan.agents.map((name, place) => [place > 0 && ", ", said(name)]),
    ". ",
  ];
  return h(
    "div.stack",
    h("ul.figures", { "aria-label": "What it would do" }, EFFECTS.map(figure)),
    h("div", EFFECTS.map(listing)),
    others,
    h("div.actions", button, h("p.quiet", writers, "This is a preview: nothing has changed.")),
  );
}

function confirm(page, target, plan) {
  confirming({
    title: `Roll back ${count(recordsIn(plan.records), "record")}?`,
    body: [
      h(
        "p",
        "They leave every search and listing, and what they displaced holds again. Nothing is deleted, and you can undo it.",
      ),
      (target.source || target.site) &&
        h("p", "Later writes from ", said(target.source ?? target.site), " will wait in quarantine."),
    ],
    verb: "Roll back",
    work: () => page.call("admin.retract", target),
    then(done) {
      page.amend({ preview: null, value: null });
      page.refresh();
      toast(`Rolled back ${count(recordsIn(done.records), "record")}.`, { undo: () => undo(page, done.id) });
    },
  });
}

export async function undo(page, id) {
  announceUndo(page, await page.call("admin.undo", { id }));
}

export function announceUndo(page, undone) {
  page.refresh();
  toast(`Undone: ${count(recordsIn(undone.records), "record is", "records are")} back.`);
}

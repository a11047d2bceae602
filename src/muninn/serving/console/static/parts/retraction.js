// Rolling back: the preview, the confirmation and the undo.

import { fill, h, said } from "../dom.js";
import { count, number } from "../format.js";
import { confirmingAfresh } from "./dialog.js";
import { pager } from "./pager.js";
import { placedRow } from "./record.js";
import { empty } from "./states.js";
import { acting, toast } from "./toast.js";

const EFFECTS = [
  ["records", "bad", ["record withdrawn", "records withdrawn"], "Records that would be withdrawn"],
  ["facts", "bad", ["fact withdrawn", "facts withdrawn"], "Extracted facts that would be withdrawn"],
  ["restored", "good", ["true again"], "What would hold again"],
  ["quarantined", "warn", ["back in quarantine"], "What would return to quarantine"],
];

/** How many records these versions belong to. */
export const recordsIn = (versions) => new Set(versions.map(({ id }) => id)).size;

/** What a rollback withdraws, in words. A fact can be withdrawn without its episode. */
function withdrawn({ records, facts }) {
  return records.length || !facts.length ? count(recordsIn(records), "record") : count(recordsIn(facts), "fact");
}

/** `plan` is the dry run of `admin.retract` for `target`. */
export function preview(page, target, plan) {
  const shown = h("div.stack", effects(page, target, plan));
  const look = async () => {
    const fresh = await page.call("admin.retract", { ...target, dry_run: true });
    fill(shown, effects(page, target, fresh));
    return fresh;
  };
  const extent = (each) => EFFECTS.map(([name]) => recordsIn(each[name])).join();
  const ask = () => confirmingAfresh({ look, extent, describe: (fresh) => question(page, target, fresh) });
  const button = h("button.danger.solid", { id: "roll-back", onclick: acting(ask) }, "Roll back…");
  const isOffered = !isEmpty(plan) || target.source || target.site;
  return h(
    "div.stack",
    shown,
    isOffered && h("div.actions", button, h("p.quiet", "This is a preview: nothing has changed.")),
  );
}

const isEmpty = ({ records, facts, restored }) => !records.length && !facts.length && !restored.length;
const listed = (names) => names.map((name, place) => [place > 0 && ", ", said(name)]);

function figures(plan) {
  const figure = ([name, tone, [one, many = one]]) => {
    const size = recordsIn(plan[name]);
    return h("li", { class: size > 0 && tone }, h("strong", number(size)), " ", size === 1 ? one : many);
  };
  return h("ul.figures", { "aria-label": "What it would do" }, EFFECTS.map(figure));
}

function effects(page, target, plan) {
  const others =
    plan.same_site.length > 0 &&
    h("p", "These pages of the same site would stay: ", listed(plan.same_site.slice(0, 20)));
  if (isEmpty(plan)) {
    const text =
      target.source || target.site
        ? "Check the spelling. Rolling it back anyway quarantines whatever it writes later."
        : "Nothing that is in force matches.";
    return [empty("Nothing would be withdrawn", text), others];
  }
  const listing = ([name, , , title]) =>
    plan[name].length > 0 &&
    h(
      "details",
      h("summary", title),
      pager(page, { items: plan[name], step: 10, draw: (each) => placedRow(page, each) }),
    );
  return [
    figures(plan),
    h("div", EFFECTS.map(listing)),
    others,
    plan.agents.length > 0 && h("p.quiet", "Written by ", listed(plan.agents), "."),
  ];
}

function question(page, target, plan) {
  const origin = target.source ?? target.site;
  return {
    title: `Roll back ${withdrawn(plan)}?`,
    body: [
      figures(plan),
      h(
        "p",
        "They leave every search and listing, and what they displaced holds again. Nothing is deleted, and you can undo it.",
      ),
      origin && h("p", "Later writes from ", said(origin), " will wait in quarantine."),
    ],
    verb: "Roll back",
    work: () => page.call("admin.retract", target),
    then(done) {
      page.amend({ preview: null, value: null });
      page.refresh();
      toast(`Rolled back ${withdrawn(done)}.`, { undo: () => undo(page, done.id) });
    },
  };
}

export async function undo(page, id) {
  announceUndo(page, await page.call("admin.undo", { id }));
}

export function announceUndo(page, undone) {
  page.refresh();
  const back = recordsIn(undone.records);
  toast(back ? `Undone: ${count(back, "record is", "records are")} back.` : "The rollback is undone.");
}

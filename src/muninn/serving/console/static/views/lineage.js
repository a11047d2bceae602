// Where a record came from and what came of it, with a preview of rolling that back.

import { h, said } from "../dom.js";
import { count, cut } from "../format.js";
import { card } from "../parts/layout.js";
import { preview } from "../parts/retraction.js";
import { loading } from "../parts/states.js";
import { family } from "../pictures/family.js";
import { recordHeading } from "./record.js";

const FATES = {
  restored: { label: "would hold again", tone: "good" },
  quarantined: { label: "would be held", tone: "warn" },
  facts: { label: "would go", tone: "bad" },
  records: { label: "would go", tone: "bad" },
};

export function lineage(page) {
  return loading(async () => {
    const found = await page.call(page.can("admin") ? "admin.lineage" : "lineage", { id: page.id });
    const targets = page.can("admin") ? targetsOf(found) : [];
    const chosen = targets.find(({ name }) => name === page.params.preview);
    const plan = chosen && (await page.call("admin.retract", { ...chosen.target, dry_run: true }));
    const fates = new Map(
      Object.entries(plan ? FATES : {}).flatMap(([name, fate]) => plan[name].map(({ id }) => [id, fate])),
    );
    return [
      recordHeading(page, found.record, await page.whose(page.id)),
      h("p.quiet", summary(page, found)),
      family(page, found, fates),
      page.can("admin") &&
        card(
          "Preview a rollback",
          choices(page, found.record, targets, chosen),
          plan && preview(page, chosen.target, plan),
        ),
    ];
  });
}

function summary(page, { ancestors, descendants, affects_other_agents: others, affects_shared_memory: shared }) {
  return [
    `${count(ancestors.length, "ancestor")} and ${count(descendants.length, "descendant")}.`,
    others && " Other agents have built on it.",
    shared && " It reaches shared memory.",
    !page.can("admin") && " A path ends at a record that this agent may not see.",
  ];
}

function targetsOf({ record, ancestors }) {
  const sources = new Set([record, ...ancestors].map(({ source }) => source).filter(Boolean));
  const ofSource = (source) => ({
    name: `source ${source}`,
    label: ["Everything from ", said(cut(source, 60))],
    target: { source },
  });
  return [{ name: "record", label: "This record", target: { id: record.id } }, ...[...sources].map(ofSource)];
}

function choices(page, record, targets, chosen) {
  const choice = (each, place) => {
    const href = page.linkWith({ preview: each === chosen ? null : each.name });
    return h(
      "a.button",
      { id: `target-${place}`, href, "aria-current": each === chosen && "true" },
      h("span", each.label),
    );
  };
  const history = h("a", { href: page.link("rollback", { person: null }) }, "Undo that");
  return [
    record.status === "retracted" && h("p.notice", h("span", "This record has been rolled back. ", history)),
    !chosen &&
      h("p.quiet", "Choose what to withdraw, and see what would go with it. Nothing changes until you confirm."),
    h("div.actions", targets.map(choice)),
  ];
}

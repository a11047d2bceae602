// Erasing, which is for good: the preview, the confirmation, and the receipt.

import { h } from "../dom.js";
import { count, moment, number, words } from "../format.js";
import { closeDialogs, confirming, confirmingAfresh, dialog } from "./dialog.js";
import { download } from "./download.js";
import { field } from "./fields.js";
import { actorOf, properties } from "./layout.js";
import { pager } from "./pager.js";
import { placedRow } from "./record.js";
import { acting } from "./toast.js";

const COPIES_AT_ONCE = 200;
const REASON =
  "It is kept for ever, so give a code such as ticket-481: up to 64 letters, digits and _ . # / -, with no spaces.";
const DELETED = {
  records: ["record"],
  old_versions: ["old version"],
  facts: ["fact"],
  derived: ["derived record"],
  working: ["working note"],
  identifiers: ["identifier"],
  profiles: ["profile"],
  candidates: ["candidate link"],
  checkpoints: ["checkpoint"],
  queued_jobs: ["queued job"],
};

/** Each record is erased by itself, and gets a receipt of its own. */
export function eraseRecords(page, ids) {
  const run = async (reason) => {
    const [first, ...copies] = ids;
    const receipt = await page.call("admin.erase", { id: first, ...reason });
    // A copy that was derived from another has gone with that.
    const gone = (error) => error.code === "not_found" || Promise.reject(error);
    for (const id of copies) await page.call("admin.erase", { id, ...reason }).catch(gone);
    return receipt;
  };
  const describe = (plan) => {
    const more = plan.copies.slice(0, COPIES_AT_ONCE).map(({ id }) => id);
    const widen = () => (closeDialogs(), eraseRecords(page, [...ids, ...more]));
    const copies = plan.copies.length > 0 && [
      h(
        "div.notice.warn",
        h(
          "p",
          `${count(plan.copies.length, "other record has", "other records have")} the same text, so a search would still find it.`,
        ),
        h("button", { type: "button", onclick: acting(widen) }, "Erase the copies too"),
      ),
      listing(page, "The copies", plan.copies),
    ];
    return question(page, {
      title: `Erase ${count(Math.max(1, plan.deleted.records ?? 0) + plan.derived.length, "record")}?`,
      what: "A record is deleted with all its versions and facts, and so is everything that any agent derived from it.",
      details: [effects(page, plan), copies],
      run,
    });
  };
  return confirmingAfresh({ look: () => page.call("console.preview_erasure", { ids }), extent: deletedIn, describe });
}

/** `kind` is "person" or "project", and `who` names it as in `page.call`. */
export function eraseMemory(page, kind, who, what) {
  const run = (reason) => page.call(`${kind}.erase`, reason, who);
  const describe = (plan) => question(page, { title: `Erase this ${kind}?`, what, details: effects(page, plan), run });
  // Someone who is still talking has a new turn at each look, so only what goes beyond their own memory counts.
  const extent = ({ deleted, derived }) => `${deleted.identifiers} ${derived.length}`;
  return confirmingAfresh({ look: () => page.call("console.preview_erasure", {}, who), extent, describe });
}

export const confirmErasure = (page, asked) => confirming(question(page, asked));

/** `run` takes the operation's arguments. The user then goes on to the receipts, where the new one is shown. */
function question(page, { title, what, details, word = "erase", run }) {
  const reason = h("input", {
    name: "reason",
    value: "gdpr_request",
    required: true,
    pattern: "[A-Za-z0-9_.#\\/\\-]{1,64}",
    title: REASON,
    "aria-describedby": "reason-format",
  });
  return {
    title,
    body: [
      h("p", what),
      details,
      h("p.notice.bad", "This cannot be undone."),
      h("div", field("Reason, for the receipt", reason), h("p.quiet", { id: "reason-format" }, REASON)),
    ],
    verb: "Erase for good",
    word,
    work: run,
    then: (receipt) => page.go(page.link("data", { person: null, receipt: receipt.id })),
  };
}

function effects(page, plan) {
  return [
    h("p", h("strong", "It would delete "), deletedIn(plan), "."),
    plan.derived.length > 0 && listing(page, "What was derived, and goes too", plan.derived),
  ];
}

function listing(page, title, items) {
  return h("details", h("summary", title), pager(page, { items, step: 5, draw: (each) => placedRow(page, each) }));
}

/** Of a receipt or a preview. */
export function deletedIn({ deleted }) {
  const some = Object.entries(deleted).filter(([, each]) => each);
  const told = ([name, each]) => (DELETED[name] ? count(each, ...DELETED[name]) : `${number(each)} ${words(name)}`);
  return some.map(told).join(", ") || "nothing";
}

export function receiptOf(receipt) {
  const status =
    receipt.status === "scrubbed"
      ? "Gone from the database’s files too"
      : "Unreadable. Upkeep has yet to scrub the files.";
  const save = () => download(`muninn-receipt-${receipt.id}.json`, [JSON.stringify(receipt, null, 2)]);
  return h(
    "div.stack",
    properties([
      ["Erased", `A ${receipt.kind}`],
      ["When", moment(receipt.at)],
      ["By", actorOf(receipt.actor, receipt.key)],
      ["Reason", receipt.reason],
      ["Deleted", deletedIn(receipt)],
      ["Status", status],
      ["Receipt", h("code", receipt.id)],
    ]),
    h("div.actions", h("button", { onclick: save }, "Download the signed receipt")),
  );
}

export const showReceipt = (receipt) => dialog("Receipt", receiptOf(receipt));

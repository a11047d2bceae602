// Erasing, which is for good: the confirmation, and the receipt.

import { h } from "../dom.js";
import { moment, number, words } from "../format.js";
import { confirming, dialog } from "./dialog.js";
import { download } from "./download.js";
import { field } from "./fields.js";
import { actorOf, properties } from "./layout.js";

/** `run` takes the operation's arguments. The user then goes on to the receipts, where the new one is shown. */
export function confirmErasure(page, { title, what, word = "erase", run }) {
  const reason = h("input", {
    name: "reason",
    value: "gdpr_request",
    required: true,
    pattern: "[A-Za-z0-9_.#\\/\\-]{1,64}",
    title: "A code or a ticket’s number, without spaces",
  });
  confirming({
    title,
    body: [
      h("p", what),
      h("p.notice.bad", "This cannot be undone."),
      field("Reason, as a code for the receipt", reason),
    ],
    verb: "Erase for good",
    word,
    work: run,
    then: (receipt) => page.go(page.link("data", { person: null, receipt: receipt.id })),
  });
}

export function deletedIn(receipt) {
  const some = Object.entries(receipt.deleted).filter(([, each]) => each);
  return some.map(([name, each]) => `${words(name)}: ${number(each)}`).join(", ") || "nothing";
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

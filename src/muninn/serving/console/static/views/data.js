// Taking data out, erasing it, and the receipts of erasure.

import { fill, h, said } from "../dom.js";
import { count, moment } from "../format.js";
import { dialog } from "../parts/dialog.js";
import { download, itemsIn } from "../parts/download.js";
import { confirmErasure, deletedIn, receiptOf, showReceipt } from "../parts/erasure.js";
import { finder } from "../parts/identity.js";
import { badge, card, heading, row, section, table } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { empty, loading } from "../parts/states.js";
import { acting } from "../parts/toast.js";

export function data(page) {
  const receipts = page.all((cursor) => page.call("admin.receipts", { cursor }));
  const fresh = async () => {
    const receipt = (await receipts).find(({ id }) => id === page.params.receipt);
    return receipt && card("Erased", receiptOf(receipt));
  };
  const choose = () =>
    dialog(
      "Choose a person",
      finder(page, (person) => page.link("person", { person })),
    );
  return [
    heading("Export and erase", "Take data out, or delete it for good and keep a signed receipt."),
    page.params.receipt && loading(fresh),
    h(
      "div.cards",
      card(
        "One person or project",
        h(
          "p.quiet",
          "Export or erase all that is held of someone from their page, and a project from the list of them. A single record is erased from its own.",
        ),
        h(
          "div.actions",
          h("button", { onclick: choose }, "Choose a person…"),
          h("a.button", { href: page.link("projects") }, "Projects"),
        ),
      ),
      card(
        "The whole tenant",
        h(
          "p.quiet",
          "Every record in every version, as unencrypted JSON Lines that ",
          h("code", "muninn import"),
          " reads.",
        ),
        exporter(page),
      ),
      page.can("operator") &&
        card(
          "Purge the tenant",
          h("p.quiet", "Erase ", said(page.tenant), " with its people, settings, keys and audit. Only receipts stay."),
          purger(page),
        ),
    ),
    section(
      "Receipts",
      loading(async () => receiptList(page, await receipts)),
    ),
  ];
}

function exporter(page) {
  const progress = h("span.quiet", { role: "status" });
  const run = async () => {
    const parts = [];
    let [lines, cursor] = [0, null];
    do {
      const text = await page.callForText("admin.export", { cursor });
      const items = itemsIn(text);
      parts.push(new Blob(items.map((item) => `${item}\n`)));
      fill(progress, count((lines += items.length), "line"));
      ({ cursor } = JSON.parse(text));
    } while (cursor !== null);
    download(`muninn-${page.tenant}-${new Date().toISOString().slice(0, 10)}.jsonl`, parts);
  };
  return h("div.actions", h("button", { onclick: acting(run) }, "Export the tenant"), progress);
}

function purger(page) {
  const onclick = () =>
    confirmErasure(page, {
      title: "Purge this tenant?",
      what: ["Everything in ", h("strong", said(page.tenant)), " is deleted, and its keys stop working."],
      word: page.tenant,
      run: (reason) => page.call("admin.purge", reason),
    });
  return h("div.actions", h("button.danger", { onclick }, "Purge…"));
}

function receiptList(page, receipts) {
  const draw = (each) =>
    row(
      moment(each.at),
      [`A ${each.kind}`, h("p.quiet", deletedIn(each))],
      each.reason,
      badge(each.status, each.status === "scrubbed" ? "good" : "warn"),
      h("button.small", { onclick: () => showReceipt(each) }, "Open"),
    );
  const none = () =>
    empty("Nothing has been erased", "Each erasure leaves a signed receipt here, with nothing of what it erased.");
  return pager(page, {
    items: receipts.toReversed(),
    draw,
    none,
    name: "receipts",
    ...table("Receipts", ["When", "Erased", "Reason", "Status", "Receipt"]),
  });
}

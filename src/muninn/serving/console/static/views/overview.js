// What search shows before there is a question: the size of the memory, and its latest records.

import { h } from "../dom.js";
import { number } from "../format.js";
import { section } from "../parts/layout.js";
import { loading } from "../parts/states.js";
import { recordList } from "./records.js";

export function overview(page) {
  return [
    page.can("admin") &&
      !page.personId &&
      section(
        "In this tenant",
        loading(async () => figures(page, await page.call("stats"))),
      ),
    section("Latest", recordList(page, { newest_first: true }, 8)),
  ];
}

function figures(page, stats) {
  const figure = (value, one, many, href, tone) =>
    h(
      "li",
      { class: value > 0 && tone },
      h(href ? "a" : "span", { href }, h("strong", number(value)), " ", value === 1 ? one : many),
    );
  return h(
    "ul.figures.card",
    figure(stats.records, "record", "records", page.link("records")),
    figure(stats.assertions, "extracted fact", "extracted facts", page.link("records", { tier: "semantic" })),
    figure(stats.people, "person", "people", page.link("people")),
    figure(stats.agents, "agent", "agents"),
    figure(stats.quarantined, "in quarantine", "in quarantine", page.link("quarantine"), "warn"),
  );
}

// What search shows before there is a question: the size of the memory, and its latest records.

import { h } from "../dom.js";
import { number } from "../format.js";
import { addButton } from "../parts/editing.js";
import { section } from "../parts/layout.js";
import { otherTenants, undated } from "../parts/scope.js";
import { loading } from "../parts/states.js";
import { recordList } from "./records.js";
import { firstSteps } from "./start.js";

export function overview(page) {
  const latest = () => [
    undated(page),
    h(
      "section.stack",
      h("div.between", h("h2", "Latest"), addButton(page)),
      recordList(page, { newest_first: true }, 8),
    ),
  ];
  if (!page.can("admin") || page.personId || page.project) return latest();
  return loading(async () => {
    const stats = await page.call("stats");
    if (stats.records || stats.retracted || stats.people || stats.projects) {
      return [section("In this tenant", figures(page, stats)), latest()];
    }
    const [reason, way] = (await otherTenants(page)) ?? [];
    return [
      reason && h("div.notice", h("p", reason), way),
      section("Nothing is remembered yet. Here is how to start.", firstSteps(page, stats)),
    ];
  });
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
    stats.projects > 0 && figure(stats.projects, "project", "projects", page.link("projects")),
    figure(stats.agents, "agent", "agents"),
    figure(stats.quarantined, "in quarantine", "in quarantine", page.link("quarantine"), "warn"),
  );
}

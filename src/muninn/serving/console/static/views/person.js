// One person: who they are, what was true of them when, and what was said.

import { h, said } from "../dom.js";
import { capital, clock, day, endOf, moment, words } from "../format.js";
import { confirming } from "../parts/dialog.js";
import { download } from "../parts/download.js";
import { addButton } from "../parts/editing.js";
import { eraseMemory } from "../parts/erasure.js";
import { apply, dateField, field, filters, select } from "../parts/fields.js";
import { attributesOf, avatar, kindName, nameOf } from "../parts/identity.js";
import { card, heading, properties, section } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { about, headline } from "../parts/record.js";
import { nothingHere, undated } from "../parts/scope.js";
import { empty, loading } from "../parts/states.js";
import { acting, toast } from "../parts/toast.js";
import { factsOverTime } from "../pictures/spans.js";

export function person(page) {
  return loading(async () => {
    const who = page.personId && (await page.person());
    if (!who) {
      return empty(
        "There is no such person",
        "They may have been erased.",
        h("a.button", { href: page.link("people", { person: null }) }, "Find someone"),
      );
    }
    const seen = who.last_seen && ["Last seen ", moment(who.last_seen), who.last_channel && `, on ${who.last_channel}`];
    const explore = [
      ["search", "Search"],
      ["context", "Context"],
      ["records", "Records"],
      ["graph", "Graph"],
    ].map(([view, label]) => h("a.button", { href: page.link(view) }, label));
    return [
      heading([avatar(who), said(nameOf(who))], seen, explore, addButton(page)),
      undated(page),
      h(
        "div.split",
        h(
          "div.stack.loose",
          section(
            "Facts over time",
            loading(() => facts(page)),
          ),
          section("Timeline", timeline(page, who)),
        ),
        h(
          "div.stack",
          card("Known as", identifiers(page, who)),
          attributes(who),
          page.can("admin") && card("Their data", privacy(page, who)),
        ),
      ),
    ];
  });
}

async function facts(page) {
  const all = await page.all((cursor) => page.ask("records", { tiers: ["semantic"], cursor }));
  const assertions = all.filter(({ status, entity }) => status !== "quarantined" && !entity);
  return assertions.length
    ? factsOverTime(page, assertions)
    : empty("No facts that this agent sees", "They are drawn from what the person says, such as “I moved to Pune”.");
}

function timeline(page, who) {
  const { channel, since, until } = page.params;
  const next = (cursor) => page.ask("person.timeline", { channel, since, until: endOf(until), cursor });
  const draw = (record, previous) =>
    h(
      "li",
      (!previous || day(previous.at) !== day(record.at)) && h("h3", day(record.at)),
      h(
        "div.turn",
        { class: record.role },
        clock(record.at),
        h("div", headline(page, record), about(record, { timed: false })),
      ),
    );
  const none = () =>
    channel || since || until ? empty("Nothing matches") : nothingHere(page, "No conversation that this agent sees");
  return [
    filters(page, [
      field("Channel", select(page, "channel", [["", "All"], ...who.channels.map((each) => [each, capital(each)])])),
      dateField(page, "since", "From"),
      dateField(page, "until", "To"),
      apply(),
    ]),
    pager(page, { next, draw, none, name: "timeline", list: h("ol.timeline.card") }),
  ];
}

function identifiers(page, who) {
  const unlink = ({ id, value }) =>
    confirming({
      title: "Unlink this identifier?",
      body: h("p", said(value), " becomes another person, and takes what was written through it."),
      verb: "Unlink",
      work: () => page.call("person.unlink", { id }, { id: who.id }),
      then() {
        page.refresh();
        toast("They are two people now.");
      },
    });
  const draw = (each, previous) => {
    const link = who.links.find(({ between }) =>
      between.some(({ kind, value }) => kind === each.kind && value === each.value),
    );
    const button = h("button.small", { onclick: () => unlink(each), "aria-label": `Unlink ${each.value}` }, "Unlink");
    return h(
      "li.headline",
      h(
        "div",
        said(each.value),
        h("p.quiet", kindName(each.kind), previous && link && ` · linked: ${words(link.linked_by)}`),
      ),
      previous && page.can("writer") && button,
    );
  };
  return pager(page, { items: who.identifiers, draw, step: 8, list: h("ul.stack.tight") });
}

function attributes(who) {
  const pairs = attributesOf(who);
  return pairs.length > 0 && card("Attributes", properties(pairs));
}

function privacy(page, who) {
  const save = async () =>
    download(`muninn-person-${who.id}.json`, [await page.callForText("person.export", {}, { id: who.id })]);
  const erase = () =>
    eraseMemory(page, "person", { id: who.id }, [
      "All that is held of ",
      h("strong", said(nameOf(who))),
      " is deleted, under every identifier, with everything that any agent derived from it.",
    ]);
  return [
    h("p.quiet", "These reach everything that any agent holds of them."),
    h(
      "div.actions",
      h("button", { onclick: acting(save) }, "Export"),
      h("a.button", { href: page.link("audit", { person: null, about: who.id, kind: "all" }) }, "Audit trail"),
      h("button.danger", { onclick: acting(erase) }, "Erase…"),
    ),
  ];
}

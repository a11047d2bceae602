// The entity graph: a picture of its best connected part, or of one entity's surroundings, and all of it as lists.

import { fill, h, said } from "../dom.js";
import { count, cut, day, number, words } from "../format.js";
import { apply, field, filters, reachFields, select } from "../parts/fields.js";
import { badge, card, heading, meta } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { fullText, recordLink } from "../parts/record.js";
import { nothingHere, nothingThen } from "../parts/scope.js";
import { loading } from "../parts/states.js";
import { network } from "../pictures/network.js";

const SIZES = [
  ["", "40 entities"],
  ["120", "120 entities"],
  ["400", "400 entities"],
];
const TONES = ["family-meaning", "family-words", "family-conversation", "family-who", "family-time"];

export function graph(page) {
  return [
    heading("Graph", "The entities that facts name, and the relations that hold between them."),
    filters(page, [field("Draw up to", select(page, "size", SIZES)), reachFields(page), apply()]),
    loading(() => draw(page)),
  ];
}

async function draw(page) {
  const every = (name) => page.all((cursor) => page.ask(name, { ...page.reach, cursor }));
  const { nodes, edges, tones } = joined(
    page,
    ...(await Promise.all([every("graph.entities"), every("graph.relations")])),
  );
  if (!nodes.length) {
    if (page.params.as_of) return nothingThen(page, "entities");
    return nothingHere(
      page,
      "No entities",
      "They come from facts, such as “Ana works at Acme”, and from graph.upsert.",
    );
  }
  const focus = page.params.entity && (await named(page, nodes));
  const size = Number(SIZES.find(([value]) => value === page.params.size)?.[0]) || 40;
  const drawn = focus ? around(focus, size) : core(nodes, size);
  const among = edges.filter(({ from, to }) => drawn.has(from) && drawn.has(to));
  const caption = focus
    ? `${count(drawn.size - 1, "entity", "entities")} near ${cut(focus.name, 40)}, of ${number(nodes.length)} in all`
    : `${drawn.size < nodes.length ? `${number(drawn.size)} well connected of ` : ""}${count(nodes.length, "entity", "entities")}, with ${number(among.length)} of ${count(edges.length, "relation")}`;
  const legend = [...tones].map(([type, tone]) => h("span", { class: tone }, h("i.swatch"), said(words(type))));
  return [
    page.params.entity &&
      !focus &&
      h("p.notice", h("span", "No entity is called ", said(page.params.entity), " here.")),
    h(
      "div.split",
      h(
        "div.stack.tight",
        network(
          [...new Set([focus, ...nodes])].filter((node) => drawn.has(node)),
          among,
          { focus, label: `${caption}. The list that follows has the same.` },
        ),
        h("div.between", h("p.quiet", caption), h("p.legend", { "aria-hidden": "true" }, legend)),
      ),
      focus ? entity(page, focus) : entityList(page, nodes),
    ),
  ];
}

/** The nodes, best connected first, with their edges; and a colour for each of the commonest types. */
function joined(page, entities, relations) {
  const byName = new Map();
  const nodeOf = (each) => {
    if (!byName.has(each.name))
      byName.set(each.name, {
        type: "concept",
        aliases: [],
        ...each,
        edges: [],
        href: page.linkWith({ entity: each.name }),
      });
    return byName.get(each.name);
  };
  // Facts may spell an entity that was never upserted in several ways.
  const fold = (name) =>
    name
      .normalize("NFKD")
      .toLowerCase()
      .replace(/^the /, "")
      .replace(/[\p{P}\s\u0300-\u036f]/gu, "");
  const folded = new Map(entities.map((each) => [fold(each.name), nodeOf(each)]));
  const end = (name) => byName.get(name) ?? folded.get(fold(name)) ?? nodeOf({ name });
  const edges = relations.map((each) => ({ ...each, from: end(each.source), to: end(each.target) }));
  for (const edge of edges) new Set([edge.from, edge.to]).forEach((node) => node.edges.push(edge));
  const nodes = [...byName.values()].sort((one, other) => other.edges.length - one.edges.length);
  const types = [...Map.groupBy(nodes, ({ type }) => type)].sort(([, one], [, other]) => other.length - one.length);
  const tones = new Map(types.slice(0, TONES.length).map(([type], place) => [type, TONES[place]]));
  for (const node of nodes)
    Object.assign(node, { degree: node.edges.length, tone: tones.get(node.type) ?? "family-other" });
  return { nodes, edges, tones };
}

/** The address may have an alias, or another spelling. */
async function named(page, nodes) {
  const called = (name) => nodes.find((node) => node.name === name);
  const missing = (error) => (error.code === "not_found" ? {} : Promise.reject(error));
  return (
    called(page.params.entity) ??
    called((await page.ask("graph.get", { name: page.params.entity, ...page.reach }).catch(missing)).name)
  );
}

function neighbours(node) {
  return node.edges.map(({ from, to }) => (from === node ? to : from)).sort((one, other) => other.degree - one.degree);
}

/** Its neighbours, and theirs too if they all fit. */
function around(focus, size) {
  const near = [...new Set([focus, ...neighbours(focus)])];
  const further = new Set([...near, ...near.flatMap(neighbours)]);
  return further.size <= size ? further : new Set(near.slice(0, size));
}

/** The best connected, each with a few neighbours, so that hubs are not drawn as lone dots. */
function core(nodes, size) {
  const drawn = new Set();
  for (const node of nodes) {
    if (drawn.size === size) break;
    for (const each of [
      node,
      ...neighbours(node)
        .filter((other) => !drawn.has(other))
        .slice(0, 4),
    ]) {
      if (drawn.size < size) drawn.add(each);
    }
  }
  return drawn;
}

function entityList(page, nodes) {
  const list = h("div");
  const row = (node) =>
    h(
      "li.headline",
      { class: node.tone },
      h("a", { href: node.href }, h("i.swatch"), said(cut(node.name, 60))),
      h("span.quiet", count(node.degree, "relation")),
    );
  const narrow = () => {
    const wanted = box.value.trim().toLowerCase();
    const items = nodes.filter(({ name, aliases }) =>
      [name, ...aliases].some((each) => each.toLowerCase().includes(wanted)),
    );
    return fill(
      list,
      pager(page, {
        items,
        draw: row,
        step: 12,
        list: h("ul.stack.tight"),
        none: () => h("p.quiet", "No entity matches."),
      }),
    );
  };
  const box = h("input", {
    type: "search",
    "aria-label": "Find an entity",
    placeholder: "Find an entity",
    oninput: narrow,
  });
  return card("Entities", box, narrow());
}

function entity(page, node) {
  const end = (each) =>
    each === node ? h("span.quiet", said(cut(each.name, 40))) : h("a", { href: each.href }, said(cut(each.name, 60)));
  const row = (edge) =>
    h(
      "li",
      h("p", end(edge.from), " ", said(words(edge.relation)), " ", end(edge.to)),
      meta(`since ${day(edge.at)}`, h("a", { href: recordLink(page, edge.id) }, "the fact")),
    );
  return card(
    [said(node.name), " ", badge(words(node.type))],
    node.value && fullText(node.value, 400),
    node.aliases.length > 0 &&
      h(
        "p.chips",
        h("span.quiet", "Also"),
        node.aliases.map((alias) => h("span.chip", said(alias))),
      ),
    h(
      "div.actions",
      h("a.button.small", { href: page.linkWith({ entity: null }) }, "Whole graph"),
      h("a.button.small", { href: page.link("search", { q: node.name }) }, "Search"),
      node.id && h("a.button.small", { href: recordLink(page, node.id) }, "Its record"),
    ),
    h("h3.caption", count(node.degree, "relation")),
    pager(page, { items: node.edges.toReversed(), draw: row, step: 7, list: h("ul.stack.tight") }),
  );
}

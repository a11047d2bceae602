// A person's name and identifiers, and finding a person.

import { fill, h, said } from "../dom.js";
import { cut, moment } from "../format.js";
import { field } from "./fields.js";
import { meta } from "./layout.js";
import { pager } from "./pager.js";
import { empty } from "./states.js";

const KINDS = { phone: "Phone", email: "Email", whatsapp: "WhatsApp", cookie: "Cookie", id: "Id" };

export const kindName = (kind) => KINDS[kind] ?? kind;

export function nameOf({ attributes, identifiers }) {
  const named = Object.keys(attributes).find((key) => /^(full[ _]?)?name$/i.test(key));
  return cut(named ? attributes[named] : identifiers[0].value, 60);
}

/** Pairs of a key and a value. A key comes more than once where linked identifiers were described differently. */
export function attributesOf({ attributes, other_attributes: others }) {
  const values = new Map(Object.entries(others));
  return Object.entries(attributes).flatMap(([key, latest]) =>
    [latest, ...(values.get(key) ?? [])].map((value) => [key, value]),
  );
}

export function avatar(person) {
  const initials =
    nameOf(person)
      .match(/(?<!\S)\p{L}/gu)
      ?.slice(0, 2)
      .join("") ?? "#";
  return h("span.avatar", { "aria-hidden": "true" }, initials.toUpperCase());
}

/** A person's name as a link to them, once it is known. Others may have that name, so an identifier follows it. */
export function personLink(page, id) {
  const node = h("span");
  const named = (person) => {
    if (!person) return fill(node, "the erased person ", h("code", id));
    const [name, known] = [nameOf(person), cut(person.identifiers[0].value, 60)];
    return fill(
      node,
      h("a", { href: page.link("person", { person: id }) }, said(name)),
      name !== known && [" (", said(known), ")"],
    );
  };
  page.person(id).then(named, () => fill(node, h("code", id)));
  return node;
}

/** Whose memory a record is in, once that is known. */
export function memoryOf(page, id) {
  const node = h("span");
  const named = ({ person, project }) => {
    if (person) return personLink(page, person);
    return project
      ? ["the project ", h("a", { href: page.link("search", { project }) }, said(cut(project, 60)))]
      : "the workspace";
  };
  page.whose(id).then(
    (whose) => fill(node, named(whose)),
    () => fill(node, "unknown"),
  );
  return node;
}

/** Anyone can look a person up by an identifier. An admin also gets the list of all, narrowed by the same text. */
export function finder(page, linkTo, { text = "", onfind, name } = {}) {
  const box = h("input", {
    type: "search",
    id: name && "field-find",
    value: text,
    autocomplete: "off",
    autofocus: !name,
  });
  const results = h("div");
  const onsubmit = (event) => {
    event.preventDefault();
    if (onfind) onfind(box.value.trim());
    else show(box.value.trim());
  };
  const label = page.can("admin") ? "Name, phone, email, cookie or id" : "Phone, email, cookie or id";
  show(text);
  return h("div.stack", h("form.filters.wide", { onsubmit }, field(label, box), h("button", "Find")), results);

  function show(wanted) {
    const none = () => {
      const exactly = "Give a whole identifier. A phone number needs its country code.";
      if (wanted) return empty("Nobody matches", !page.can("admin") && exactly);
      if (page.can("admin"))
        return empty("No people yet", "A person appears with the first thing that is remembered about them.");
      return empty("Look a person up", "Give one of their identifiers. Only an admin’s key lists everyone.");
    };
    const draw = (person) => personRow(person, linkTo(person.id));
    fill(results, pager(page, { next: matching(page, wanted), draw, none, name }));
  }
}

function personRow(person, href) {
  const { identifiers, channels, last_seen: seen } = person;
  const known = identifiers.slice(0, 3).map(({ value }) => said(cut(value, 40)));
  const more = identifiers.length > 3 && `${identifiers.length - 3} more`;
  return h(
    "li.person",
    avatar(person),
    h(
      "div",
      h("a.text", { href }, said(nameOf(person))),
      meta(...known, more, channels.join(", "), seen && ["seen ", moment(seen)]),
    ),
  );
}

/** Without case, accents, spaces and punctuation, unless that is all that it has. */
const bare = (text) =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\s\p{P}+\u0300-\u036f]/gu, "") || text;

/** Exact matches come first, and then an admin's pages of everyone. */
function matching(page, text) {
  // A number is written in any groups, and often with a 0 in place of its country's code.
  const isNumber = /^[\s\p{P}+]*\d[\d\s\p{P}]*$/u.test(text);
  const wanted = isNumber ? [bare(text).replace(/^0+(?=\d{6})/, "")] : text.split(/\s+/).map(bare);
  const holds = (person) => {
    const values = [...attributesOf(person).map(([, value]) => value), ...person.identifiers.map(({ value }) => value)];
    return wanted.every((part) => values.some((value) => bare(value).includes(part)));
  };
  let exact;
  return async (cursor) => {
    if (cursor === null) {
      exact = await resolved(page, text);
      return { items: [...exact.values()], cursor: page.can("admin") ? "" : null };
    }
    const found = await page.call("people.list", { cursor: cursor || null });
    return { ...found, items: found.items.filter((person) => !exact.has(person.id) && holds(person)) };
  };
}

async function resolved(page, text) {
  const attempt = (kind) =>
    page.call("person.resolve", {}, { [kind]: text }).catch((error) => {
      if (error.code !== "invalid_input") throw error; // or else the text is not of this kind
    });
  const found = await Promise.all(text ? Object.keys(KINDS).map(attempt) : []);
  return new Map(found.filter(Boolean).map((person) => [person.id, person]));
}

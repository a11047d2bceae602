// Building nodes. Every string becomes a text node or an attribute's value, and nothing is parsed as markup.

const SVG = "http://www.w3.org/2000/svg";
// Controls that would reorder or hide what follows them. Marks such as U+200F are left: `said` contains those.
const CONTROLS = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f-\u009f\u2029\u202a-\u202e\u2066-\u2069]/g;

/** The text with its control characters spelled out. */
export function visible(text) {
  const code = (each) => each.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return String(text).replace(CONTROLS, (each) => `‹U+${code(each)}›`);
}

/** An element, as in h("a.quiet", {href}, "text"). `onclick` and its kin listen, and `vars` sets CSS variables. */
export function h(name, ...rest) {
  return build((tag) => document.createElement(tag), name, rest);
}

/** The same, in SVG. */
export function svg(name, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), name, rest);
}

/** Replace a node's children. Lists are flattened, and null, undefined, false and "" are left out. */
export function fill(node, ...children) {
  const nodes = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) nodes.append(child instanceof Node ? child : visible(child));
  }
  node.replaceChildren(nodes);
  return node;
}

export function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) node.removeAttribute(name);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "vars") Object.entries(value).forEach(([key, each]) => node.style.setProperty(`--${key}`, each));
    else if (name === "href" && !value.startsWith("#")) throw new Error("Only `sourceOf` links outside the console.");
    else if (name === "value") node.setAttribute(name, value);
    else node.setAttribute(name, value === true ? "" : visible(value));
  }
  return node;
}

/** Stored text within a line. Its direction is its own, and stops at its ends. */
export function said(text) {
  return h("bdi", text);
}

/** For screen readers only. */
export function spoken(...children) {
  return h("span.spoken", ...children);
}

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const node = create(tag);
  if (rest[0]?.constructor === Object) assign(node, rest.shift());
  node.classList.add(...classes);
  return fill(node, rest);
}

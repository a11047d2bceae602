// The entity graph as a picture. Zooming spreads the nodes and keeps their size, which makes room for more labels.

import { assign, fill, h, svg } from "../dom.js";
import { count, cut, words } from "../format.js";
import { arrange } from "./forces.js";
import { makeRoom, overlap } from "./room.js";
import { viewport } from "./viewport.js";

const MARGIN = { x: 56, y: 52 };
const LONGEST_LINK = 130;
const FONT = "600 12px Inter, system-ui, sans-serif";
const CLEAR = 2;
const BUTTONS = { width: 130, height: 50 };
const LINE = 15;
const HUBS = 12;
/** How many times the area of its names the picture needs as a rule, for all of them to find a place. */
const ROOM = 2.2;
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });

/** A node has `name`, `degree`, `tone` and `href`; an edge `from`, `to` and `relation`. The first get labels first. */
export function network(nodes, edges, { label, focus }) {
  const isCrowded = nodes.length > 120;
  const links = linksOf(edges);
  const marks = nodes.map((node) => {
    const radius = node === focus ? 11 : Math.min(11, (isCrowded ? 2 : 4) + Math.sqrt(node.degree) * 1.2);
    const text = svg("text", { y: radius + 13 }, cut(node.name, 24));
    const hover = { onpointerenter: () => highlight(node), onpointerleave: () => highlight(null) };
    const attributes = {
      onclick: () => (location.hash = node.href),
      class: `${node.tone} ${node === focus ? "focus" : ""}`,
      ...hover,
    };
    return { node, radius, text, mark: svg("g.node", attributes, svg("circle", { r: radius }), text) };
  });
  const radii = new Map(marks.map(({ node, radius }) => [node, radius]));
  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" };
  const picture = svg(
    "svg",
    { role: "img", "aria-label": label, class: isCrowded && "crowded" },
    svg("marker", { ...arrow, markerUnits: "userSpaceOnUse" }, svg("path", { d: "M0 .5 8 4 0 7.5z" })),
    links.map(({ mark }) => mark),
    marks.map(({ mark }) => mark).reverse(),
  );
  const hint = h("p.quiet.hint");
  const frame = h("div.network", picture, viewport(picture, draw), hint);
  const area = marks.reduce(
    (sum, { radius, text }) => sum + (widthOf(text) + 2 * CLEAR) * (2 * radius + LINE + 2 * CLEAR),
    0,
  );
  let layout;
  return frame;

  function highlight(node) {
    const near = new Set([node]);
    for (const { from, to, mark } of links) {
      if (mark.classList.toggle("near", from === node || to === node)) near.add(from).add(to);
    }
    marks.forEach((each) => each.mark.classList.toggle("near", near.has(each.node)));
    picture.classList.toggle("pointing", node !== null);
  }

  /** Each node's place in the unzoomed picture. Unless it is crowded, they move apart until every name fits. */
  function layOut(view) {
    arrange(nodes, links, view.width / view.height);
    const [across, down] = [projection(nodes, "x", view.width), projection(nodes, "y", view.height)];
    const boxes = marks.map(({ node, radius, text }) => {
      const width = Math.max(widthOf(text), 2 * radius) + 2 * CLEAR;
      return [across(node) - width / 2, down(node) - radius - CLEAR, width, 2 * radius + LINE + 2 * CLEAR];
    });
    const buttons = [view.width - BUTTONS.width, 0, BUTTONS.width, BUTTONS.height];
    const shifts = isCrowded ? [] : makeRoom(boxes, view, [buttons]);
    if (!isCrowded) grow(view, shifts.includes(null));
    const at = (node, place) => [across(node) + (shifts[place]?.[0] ?? 0), down(node) + (shifts[place]?.[1] ?? 0)];
    return {
      width: view.width,
      height: view.height,
      places: new Map(nodes.map((node, place) => [node, at(node, place)])),
    };
  }

  /** A picture that is too small for its names gets taller, and is then laid out again. */
  function grow(view, isTight) {
    const usual = (ROOM * area) / view.width;
    const keep = (height) => requestAnimationFrame(() => assign(frame, { vars: { least: `${Math.ceil(height)}px` } }));
    if (view.width !== layout?.width && (view.height < usual || !isTight)) keep(usual);
    else if (isTight && view.height < 3 * usual) keep(view.height * 1.2);
  }

  function draw(view) {
    if (layout?.width !== view.width || layout.height !== view.height) layout = layOut(view);
    const across = (node) => view.width / 2 + view.x + (layout.places.get(node)[0] - view.width / 2) * view.zoom;
    const down = (node) => view.height / 2 + view.y + (layout.places.get(node)[1] - view.height / 2) * view.zoom;
    const dots = marks.map(({ node, radius }) => [across(node) - radius, down(node) - radius, 2 * radius, 2 * radius]);
    const taken = [];
    const label = (text, x, y, mayCoverDots) => {
      const box = [x - widthOf(text) / 2, y, widthOf(text), LINE];
      const covers = (other) => overlap(box, other);
      const fits = !taken.some(covers) && (mayCoverDots || !dots.some(covers));
      if (fits) taken.push(box);
      text.classList.toggle("unfit", !fits);
    };
    marks.forEach(({ node, radius, text, mark }, place) => {
      assign(mark, { transform: `translate(${across(node)} ${down(node)})` });
      label(text, across(node), down(node) + radius + 1, !isCrowded || place < HUBS);
    });
    const hidden = marks.length - taken.length;
    fill(hint, hidden > 0 && `Zoom in for ${count(hidden, "more name")}`);
    for (const { from, to, line, text } of links) {
      const [x1, y1, dx, dy] = [across(from), down(from), across(to) - across(from), down(to) - down(from)];
      const reach = Math.max(0, 1 - (radii.get(to) + 3) / (Math.hypot(dx, dy) || 1));
      assign(line, { x1, y1, x2: x1 + dx * reach, y2: y1 + dy * reach });
      assign(text, { x: x1 + dx / 2, y: y1 + dy / 2 + 4 });
      if (links.length <= 40 * view.zoom ** 2) label(text, x1 + dx / 2, y1 + dy / 2 - LINE / 2);
      else text.classList.add("unfit");
    }
  }
}

/** One line for all the relations from one node to another. */
function linksOf(edges) {
  const pairs = Map.groupBy(
    edges.filter(({ from, to }) => from !== to),
    ({ from, to }) => JSON.stringify([from.name, to.name]),
  );
  return [...pairs.values()].map((same) => {
    const line = svg("line", { "marker-end": "url(#arrow)" });
    const text = svg("text", cut(same.map(({ relation }) => words(relation)).join(", "), 28));
    return { from: same[0].from, to: same[0].to, line, text, mark: svg("g.edge", line, text) };
  });
}

/** From a node to its pixel along one axis. */
function projection(nodes, axis, size) {
  const values = nodes.map((node) => node[axis]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const scale = Math.min(LONGEST_LINK, (size - 2 * MARGIN[axis]) / (most - least || 1));
  return (node) => size / 2 + (node[axis] - (least + most) / 2) * scale;
}

/** By the font, and not by the page, where a hidden label has no width. */
function widthOf(text) {
  return ruler.measureText(text.textContent).width;
}

// The entity graph as a picture. Zooming spreads the nodes and keeps their size, which makes room for more labels.

import { assign, h, svg } from "../dom.js";
import { cut, words } from "../format.js";
import { arrange } from "./forces.js";
import { viewport } from "./viewport.js";

const MARGIN = { x: 56, y: 52 };
const LONGEST_LINK = 130;
const LETTER = 6.6;
const LINE = 15;
const HUBS = 12;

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
  let isArranged = false;
  return h("div.network", picture, viewport(picture, draw));

  function highlight(node) {
    const near = new Set([node]);
    for (const { from, to, mark } of links) {
      if (mark.classList.toggle("near", from === node || to === node)) near.add(from).add(to);
    }
    marks.forEach((each) => each.mark.classList.toggle("near", near.has(each.node)));
    picture.classList.toggle("pointing", node !== null);
  }

  function draw(view) {
    if (!isArranged) arrange(nodes, links, view.width / view.height);
    isArranged = true;
    const [across, down] = [projection(nodes, "x", view.width, view), projection(nodes, "y", view.height, view)];
    const dots = marks.map(({ node, radius }) => [across(node) - radius, down(node) - radius, 2 * radius, 2 * radius]);
    const taken = [];
    const label = (text, x, y, mayCoverDots) => {
      const box = [x - (text.textContent.length * LETTER) / 2, y, text.textContent.length * LETTER, LINE];
      const covers = (other) => overlap(box, other);
      const fits = !taken.some(covers) && (mayCoverDots || !dots.some(covers));
      if (fits) taken.push(box);
      text.classList.toggle("unfit", !fits);
    };
    marks.forEach(({ node, radius, text, mark }, place) => {
      assign(mark, { transform: `translate(${across(node)} ${down(node)})` });
      label(text, across(node), down(node) + radius + 1, place < HUBS);
    });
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
function projection(nodes, axis, size, view) {
  const values = nodes.map((node) => node[axis]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const scale = Math.min(LONGEST_LINK, (size - 2 * MARGIN[axis]) / (most - least || 1)) * view.zoom;
  return (node) => size / 2 + view[axis] + (node[axis] - (least + most) / 2) * scale;
}

function overlap([x, y, width, height], [otherX, otherY, otherWidth, otherHeight]) {
  return x < otherX + otherWidth && otherX < x + width && y < otherY + otherHeight && otherY < y + height;
}

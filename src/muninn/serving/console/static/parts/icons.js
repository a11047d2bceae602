// Line icons, on a grid of 24. Each stands beside a label, so none is read aloud.

import { svg } from "../dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5 20 20`,
  records: "M4 4h16v7H4zM4 15h16M4 19h10",
  context: "M8 4H4v16h4M16 4h4v16h-4M9 9h6M9 13h6",
  folder: "M3 6h6l2 2.5h10V19H3z",
  people: `${ring(12, 8, 4)}M4.5 20c1-4 4-5 7.5-5s6.5 1 7.5 5`,
  graph: `${ring(6, 7, 2.5)}${ring(18.5, 9, 2.5)}${ring(10, 18, 2.5)}M8.5 7.4 16 8.6M6.9 9.4l2.2 6.2M16.8 10.8l-5.1 5.4`,
  shield: "M12 3 5 6v6c0 4 3 7 7 9 4-2 7-5 7-9V6zM12 8v4M12 15.5v.1",
  link: `${ring(9, 12, 5.5)}${ring(15, 12, 5.5)}`,
  undo: "M9 5 4 10l5 5M4 10h11a5 5 0 0 1 0 10h-3",
  list: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H10",
  theme: `${ring(12, 12, 8)}M12 4v16M12 8h7M12 12h8M12 16h7`,
  menu: "M4 7h16M4 12h16M4 17h16",
  down: "m7 10 5 5 5-5",
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}

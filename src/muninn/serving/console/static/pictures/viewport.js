// Panning and zooming a picture, by mouse, touch, keys and buttons.

import { assign, h } from "../dom.js";
import { icon } from "../parts/icons.js";

const STEP = 1.4;
const PAN = 48;
const SLOP = 4;

/** Calls `draw` with {zoom, x, y, width, height} whenever one changes. Returns the buttons. */
export function viewport(picture, draw) {
  const view = { zoom: 1, x: 0, y: 0, width: 0, height: 0 };
  let [grip, hasMoved, frame] = [null, false, 0];

  const change = (values) => {
    Object.assign(view, values);
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => draw(view));
  };
  const pan = (dx, dy) => change({ x: view.x + dx, y: view.y + dy });
  const fit = () => change({ zoom: 1, x: 0, y: 0 });
  const zoom = (factor, x = 0, y = 0) => {
    const by = Math.min(20, Math.max(0.5, view.zoom * factor)) / view.zoom;
    change({ zoom: view.zoom * by, x: x + (view.x - x) * by, y: y + (view.y - y) * by });
  };
  const keys = {
    ArrowLeft: () => pan(PAN, 0),
    ArrowRight: () => pan(-PAN, 0),
    ArrowUp: () => pan(0, PAN),
    ArrowDown: () => pan(0, -PAN),
    "+": () => zoom(STEP),
    "=": () => zoom(STEP),
    "-": () => zoom(1 / STEP),
    0: fit,
  };

  assign(picture, {
    tabindex: 0,
    onkeydown(event) {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    },
    // A plain wheel scrolls the page. A pinch on a touchpad comes as a wheel with Ctrl.
    onwheel(event) {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = picture.getBoundingClientRect();
      zoom(Math.exp(-event.deltaY / 200), event.clientX - left - view.width / 2, event.clientY - top - view.height / 2);
    },
    onpointerdown: (event) => ([grip, hasMoved] = [event, false]),
    onpointermove(event) {
      if (!grip || !event.buttons) return;
      const [dx, dy] = [event.clientX - grip.clientX, event.clientY - grip.clientY];
      if (!hasMoved && Math.hypot(dx, dy) < SLOP) return;
      picture.setPointerCapture(event.pointerId); // which also keeps the drag from ending in a click on a node
      [grip, hasMoved] = [event, true];
      pan(dx, dy);
    },
    onpointerup: () => (grip = null),
  });
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width) draw(Object.assign(view, { width: contentRect.width, height: contentRect.height }));
  }).observe(picture);

  const button = (name, label, onclick) =>
    h("button.plain", { "aria-label": label, title: label, onclick }, icon(name));
  return h(
    "div.zoom",
    button("plus", "Zoom in", () => zoom(STEP)),
    button("minus", "Zoom out", () => zoom(1 / STEP)),
    button("fit", "Fit the picture", fit),
  );
}

// A listing that is shown some at a time, and always says whether there is more.

import { note, noted } from "../address.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { failure, waiting } from "./states.js";

/**
 * `next` takes a cursor and gives the server's page, which may be empty though more follows; or give `items`.
 * With a `name`, going back to the view shows as many as were shown before.
 */
export function pager(page, { next, items, draw, none, name, step = 25, list = h("ul.rows"), frame = list }) {
  const foot = h("div.foot");
  const node = h("div.stack", frame, foot);
  let held = items ?? [];
  let cursor = null;
  let isLast = !next;
  let shown = 0;

  async function show(wanted, moveFocus) {
    try {
      // One more than is wanted, so that "Show more" never leads to nothing.
      while (held.length <= wanted && !isLast && page.isCurrent) {
        if (!foot.querySelector(".waiting")) fill(foot, waiting());
        const found = await next(cursor);
        [held, cursor, isLast] = [held.concat(found.items), found.cursor, found.cursor === null];
      }
    } catch (error) {
      return fill(
        foot,
        failure(error, () => show(wanted, true)),
      );
    }
    if (!held.length) return fill(node, none?.());
    const added = held.slice(shown, wanted).map((item, place) => draw(item, held[shown + place - 1]));
    list.append(...added);
    shown += added.length;
    frame.hidden = false;
    if (moveFocus && added.length) {
      added[0].tabIndex = -1;
      added[0].focus({ preventScroll: true });
    }
    if (name && page.isCurrent && shown > step) note({ [`shown.${name}`]: shown });
    const more = h("button", { type: "button", onclick: () => show(shown + step, true) }, "Show more");
    const status = isLast ? `${number(shown)} of ${number(held.length)}` : `The first ${number(shown)}`;
    fill(
      foot,
      shown < held.length ? [h("span.quiet", status), more] : shown > step && h("span.quiet", `All ${number(shown)}`),
    );
  }

  frame.hidden = true;
  show((name && noted(`shown.${name}`)) || step, false);
  return node;
}

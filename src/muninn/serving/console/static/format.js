// Numbers, times and names, as people read them.

import { h } from "./dom.js";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

const timeIn = (format) => (at) => h("time", { datetime: at, title: at }, format.format(new Date(at)));

export const day = (at) => DAY.format(new Date(at));
export const clock = timeIn(CLOCK);
export const moment = timeIn(MOMENT);
export const exactly = timeIn(EXACT);

export const number = (value) => value.toLocaleString();
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** At most `length` characters, and never half of one. */
export function cut(text, length) {
  const characters = [...text.slice(0, 2 * length + 2)];
  return characters.length > length
    ? `${characters
        .slice(0, length - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

/** What a date field holds, as a time in the browser's zone. What is no date is left for the server to refuse. */
export const startOf = (date) => local(date, `${date}T00:00`);
export const endOf = (date) => local(date, `${date}T23:59:59.999`);
export const instant = (time) => local(time, time);

function local(given, time) {
  if (!given) return undefined;
  return Number.isNaN(Date.parse(time)) ? given : new Date(time).toISOString();
}

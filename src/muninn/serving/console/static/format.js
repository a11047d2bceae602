// Numbers, times and names, as people read them.

import { h } from "./dom.js";

const STYLES = {
  day: { dateStyle: "medium" },
  clock: { timeStyle: "short" },
  moment: { dateStyle: "medium", timeStyle: "short" },
  exactly: { dateStyle: "medium", timeStyle: "medium" },
};
const IN_OWN_ZONE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const formats = {};

/** The store's time zone. Every time is read and shown in it, so that a link means the same to everyone. */
export let zone;

export function useZone(timeZone) {
  zone = timeZone;
  for (const [name, style] of Object.entries(STYLES)) {
    formats[name] = new Intl.DateTimeFormat(undefined, { ...style, timeZone });
  }
}

const timeIn = (name) => (at) =>
  h("time", { datetime: at, title: IN_OWN_ZONE.format(new Date(at)) }, formats[name].format(new Date(at)));

export const day = (at) => formats.day.format(new Date(at));
export const clock = timeIn("clock");
export const moment = timeIn("moment");
export const exactly = timeIn("exactly");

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

/** The last instant of what a date field holds. It names no zone, so the server reads it in the store's. */
export const endOf = (date) => (date ? `${date}T23:59:59.999999` : undefined);

/** What a date field holds, in words. What is no date is left as it is, for the server to refuse. */
export function dateOf(date) {
  const format = new Intl.DateTimeFormat(undefined, { ...STYLES.day, timeZone: "UTC" });
  return Number.isNaN(Date.parse(date)) ? date : format.format(new Date(date));
}

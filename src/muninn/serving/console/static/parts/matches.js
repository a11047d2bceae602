// The part of a hit that matched, with the matching words marked.

import { h } from "../dom.js";
import { cut } from "../format.js";

const LENGTH = 320;
const LEAD = 60;

/** The stretch of the hit's passage that has the most of the words. What is left out shows as an ellipsis. */
export function matchingPart({ content, record, matched_words: matched }) {
  const pattern = patternOf(matched);
  const start = content.length > LENGTH && pattern ? bestStart(content, [...content.matchAll(pattern)]) : 0;
  const text = cut(content.slice(start), LENGTH);
  const parts = pattern ? text.split(pattern).map((part, place) => (place % 2 ? h("mark", part) : part)) : text;
  const isCutBefore = start > 0 || !record.content.trimStart().startsWith(content.trim());
  const isCutAfter = text === content.slice(start) && !record.content.trimEnd().endsWith(content.trim());
  return [isCutBefore && "… ", parts, isCutAfter && " …"];
}

/** The words are only letters or digits. In a script that has case, one must not be the start of a longer one. */
function patternOf(words) {
  const whole = (word) => (/^\p{Cased}/u.test(word) ? `(?<!\\p{Cased})${word}(?!\\p{Cased})` : word);
  return words.length > 0 && new RegExp(`(${words.map(whole).join("|")})`, "gu");
}

/** A little before the match that has the most different words after it, at the start of a word if there is one. */
function bestStart(content, matches) {
  const variety = ({ index }) => {
    const near = matches.filter((each) => each.index >= index && each.index < index + LENGTH - 2 * LEAD);
    return new Set(near.map(([word]) => word.toLowerCase())).size;
  };
  const best = matches.reduce((one, other) => (variety(other) > variety(one) ? other : one), { index: 0 });
  if (best.index <= LEAD) return 0;
  const space = content.slice(best.index - LEAD, best.index).search(/\s/);
  return space < 0 ? best.index : best.index - LEAD + space + 1;
}

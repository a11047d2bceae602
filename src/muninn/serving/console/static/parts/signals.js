// What the ranker's signals mean, in families that share a colour.

const FAMILIES = {
  meaning: [
    "Meaning",
    {
      relevance: "It is near the query in meaning",
      own_match: "It matches by itself, which counts in place of the signals of a conversation",
      topic: "It is on the query’s subject",
      theme: "It shares its subject with the best hits",
      reading: "The reranker takes it for an answer",
      reading_nearby: "The reranker takes it, or a turn beside it, for an answer",
    },
  ],
  words: [
    "Words",
    {
      keyword: "It has the query’s words",
      complete: "It is one of few with every word",
      identifier: "It holds a code that the query spells out",
      mention: "It holds a looser identifier, such as “room 210”",
      related: "It names something one hop away in the graph",
    },
  ],
  conversation: [
    "Conversation",
    {
      stretch: "The query’s words are in this stretch of talk",
      opening: "It brings the subject up",
      before: "A turn before it matches, or it does and is the first",
      after: "The next turn matches, or it does and is the last",
      answer: "It follows a question that matches",
      session: "Its session, or the talk around it, has a good match",
      focus: "It is short and to the point",
      personal: "It is in the first person",
      lasting: "It tells something lasting about its speaker",
    },
  ],
  who: [
    "Who",
    {
      speaker: "It is by or about someone whom the query names",
      role: "It is from the side that the query asks about",
      subject: "It matches, and is not about someone other than the one who asks",
    },
  ],
  time: [
    "Time",
    {
      date: "It is near a date in the query",
      answer_type: "It has a time for “when”, or a number for “how many”",
      latest: "The query asks for the latest, and it is",
      recency: "The newer it is, the more it gets",
      current: "It states what holds now, so it comes before what it replaces",
      former: "It states the earlier fact that the query asks for",
    },
  ],
  other: ["Other", { importance: "By its importance, as its writer or else Muninn rated it" }],
};

/** Those of `names` in each family that has any. A signal that is not listed here is among the others. */
export function inFamilies(names) {
  const familyOf = (name) => Object.keys(FAMILIES).find((key) => Object.hasOwn(FAMILIES[key][1], name)) ?? "other";
  return Object.entries(FAMILIES)
    .map(([family, [label, meanings]]) => ({
      family,
      label,
      signals: names.filter((name) => familyOf(name) === family).map((name) => ({ name, meaning: meanings[name] })),
    }))
    .filter(({ signals }) => signals.length);
}

/** The signals that only a deep recall has. */
export const isDeep = (name) => name.startsWith("reading");

/**
 * The parts of a hit's score that are above 0. For a record that is in no conversation, or has no role, the
 * ranker lets its own match stand in for those signals, and so they are shown as that.
 */
export function partsOf({ breakdown, in_conversation: inConversation, record }) {
  const standsIn = (name) =>
    name === "role" ? !record.role : !inConversation && Object.hasOwn(FAMILIES.conversation[1], name);
  const parts = {};
  for (const [name, share] of Object.entries(breakdown)) {
    const shownAs = standsIn(name) ? "own_match" : name;
    if (share > 0) parts[shownAs] = (parts[shownAs] ?? 0) + share;
  }
  return parts;
}

// What the ranker's signals mean, in families that share a colour.

const FAMILIES = {
  meaning: [
    "Meaning",
    {
      relevance: "It is near the query in meaning",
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
      window: "The query’s words are within four turns",
      stretch: "The query’s words are in this stretch of talk",
      opening: "It brings the subject up",
      before: "A turn before it matches",
      after: "The next turn matches",
      answer: "It follows a question that matches",
      session: "Its session has a good match",
      focus: "It is short and to the point",
    },
  ],
  who: [
    "Who",
    {
      speaker: "It is by or about someone whom the query names",
      role: "It is from the side that the query asks about",
      subject: "It is about the person who asks",
      personal: "It is in the first person",
    },
  ],
  time: [
    "Time",
    {
      date: "It is near a date in the query",
      answer_type: "It has a time for “when”, or a number for “how many”",
      latest: "The query asks for the latest, and it is",
      recency: "It is new",
    },
  ],
  other: ["Other", { importance: "Its writer called it important" }],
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

// The block that a model is given, character for character.

import { h } from "../dom.js";
import { count, number } from "../format.js";
import { field, filters, input, reachFields, select } from "../parts/fields.js";
import { heading, verbatim } from "../parts/layout.js";
import { recordLink } from "../parts/record.js";
import { nothingHere, nothingThen } from "../parts/scope.js";
import { loading } from "../parts/states.js";

const CHANNELS = {
  "": "A prompt",
  voice: "Voice",
  whatsapp: "WhatsApp",
  web: "Web chat",
  sms: "SMS",
  email: "Email",
  app: "An app (JSON)",
};

export function context(page) {
  const box = input(page, "q", {
    type: "search",
    "aria-label": "The user’s message",
    placeholder: "The user’s message, or nothing for the briefing",
    "data-first": true,
  });
  return [
    heading("Context", "What the model is given, exactly. Looking here does not count as a use."),
    filters(page, [
      h("div.query", box, h("button.primary", { id: "apply" }, "Show")),
      field("Budget, in tokens", input(page, "tokens", { type: "number", min: 0, placeholder: "The default" })),
      field("Written for", select(page, "channel", CHANNELS)),
      field("Session", input(page, "session")),
      reachFields(page),
    ]),
    loading(() => block(page)),
  ];
}

async function block(page) {
  const { q, tokens, channel, session } = page.params;
  const asked = { query: q, tokens: tokens && Number(tokens), channel, session, ...page.reach, preview: true };
  const found = await page.ask("context", asked);
  if (!found.text) return nothing(page);
  const cited = (part, place) => {
    const id = place % 2 && found.ids[Number(part.slice(1, -1)) - 1];
    return id ? h("a", { href: recordLink(page, id) }, part) : part;
  };
  const size = `${count(found.tokens, "token")}${tokens ? ` of ${number(Number(tokens))}` : ""}`;
  return h(
    "section.stack",
    h(
      "div.between",
      h("h2", q ? "For this message" : "The briefing, for the start of a session"),
      h("p.quiet", { role: "status" }, `${size}, citing ${count(found.ids.length, "record")}`),
    ),
    found.degraded && h("p.notice.warn", "Working memory is out of reach, so it is left out."),
    verbatim(found.text.split(/(\[\d+\])/).map(cited)),
    q &&
      h(
        "div.actions",
        h("a.button", { href: page.link("search", { q }) }, "See the hits, and why"),
        h("a.button", { href: page.linkWith({ q: null }) }, "See the briefing"),
      ),
  );
}

function nothing(page) {
  const { q, tokens, as_of: asOf } = page.params;
  if (asOf) return nothingThen(page, "context");
  const causes = [
    q ? "Nothing here bears on this message" : "There is nothing to tell",
    tokens && ", or fits in the budget",
    ".",
  ];
  return nothingHere(page, "The model is given nothing", causes);
}

// How to get memories into this store: by hand, from files, and from an agent.

import { h } from "../dom.js";
import { addButton } from "../parts/editing.js";
import { card, heading, verbatim } from "../parts/layout.js";
import { loading } from "../parts/states.js";

export function start(page) {
  return [
    heading("Get started", "Add a memory, import what you have, or connect an agent."),
    loading(async () => firstSteps(page, page.me.key ? null : await page.call("stats"))),
  ];
}

/** The commands name this very store. Only `muninn ui` has no stored key, and then `stats` says where that is. */
export function firstSteps(page, stats) {
  const { key } = page.me;
  // A database's own URL may hold a password, so the server tells only its name.
  const local = stats?.store.startsWith("PostgreSQL ") ? "postgresql://USER@HOST/DATABASE" : stats?.store;
  const url = key ? new URL("..", location.href).href.replace(/\/$/, "") : local;
  const names = ["tenant", "agent"]
    .filter((name) => page[name] !== "default" && !key?.[name])
    .map((name) => [name, page[name]]);
  const flags = [["url", url], ...names].map(([name, value]) => `--${name} ${quoted(value)}`).join(" ");
  const keywords = names.map(([name, value]) => `, ${name}=${JSON.stringify(value)}`).join("");
  const python = [
    "from muninn import Memory",
    `memory = Memory(${JSON.stringify(url)}${keywords})`,
    'memory.remember("I moved to Lisbon")',
    'print(memory.context("Where do I live?"))',
  ];
  const step = (title, text, ...content) => card(title, h("p.quiet", text), content);
  return [
    key && h("p.notice", h("span", "Each command needs a key of this server, in ", h("code", "MUNINN_API_KEY"), ".")),
    h(
      "div.cards.broad",
      step(
        "Add a memory",
        "Write one here or in a shell, and then search for it in other words.",
        verbatim(`muninn remember "I live in Berlin" ${flags}`),
        h("div.actions", addButton(page)),
      ),
      step(
        "Import what you have",
        "Notes, chats, tables, and the exports of Muninn and of other memory systems. Add --dry-run to see first what it finds.",
        verbatim(`muninn import FILE_OR_FOLDER ${flags}`),
      ),
      step(
        "Connect an agent",
        "The first command sets up the coding agents on your machine. Give any other MCP client the second.",
        verbatim(`muninn install ${flags}`),
        verbatim(`muninn mcp ${flags}`),
      ),
      step(
        "Call it from Python",
        "The context is the text to put in your model’s prompt.",
        verbatim(python.join("\n")),
      ),
    ),
  ];
}

/** As one word for a POSIX shell. */
function quoted(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

// Adding a memory, and correcting one: editing, replacing, pinning and forgetting.

import { fill, h, said } from "../dom.js";
import { cut, zone } from "../format.js";
import { closeDialogs, confirming, dialog } from "./dialog.js";
import { choices, field } from "./fields.js";
import { about, recordLink } from "./record.js";
import { empty, loading } from "./states.js";
import { acting, toast } from "./toast.js";

const PINS = { null: "When Muninn finds that it bears", true: "Always (pinned)", false: "Only when asked for" };
const READERS = { shared: "Every agent", private: "Only this agent" };

/** For the memory that is chosen. */
export function addButton(page) {
  return page.can("writer") && h("button.primary", { id: "add", onclick: () => add(page) }, "Add a memory…");
}

/** The buttons for a record's latest version. `whose` is what `page.whose` says of it. */
export function corrections(page, record, whose) {
  const ask = (name, members) =>
    page.call(name, members, { id: whose.person ?? undefined, project: whose.project ?? undefined });
  const button = (id, label, work, tone) =>
    h("button.small", { id, class: tone, onclick: acting(() => work(page, record, ask, whose)) }, label);
  const isText = ["episodic", "semantic"].includes(record.tier) && !record.item;
  const holds = ["active", "quarantined"].includes(record.status);
  const isEditable = isText && holds && !whose.episode;
  return h(
    "div.actions",
    isEditable && !record.entity && button("edit", "Edit…", edit),
    isText && record.status === "active" && !record.entity && button("replace", "Replace…", replace),
    isEditable && button("pin", record.pinned ? "Unpin" : "Pin", pin),
    button("forget", whose.episode ? "Dismiss this fact…" : "Forget…", forget, "danger"),
    whose.episode && h("a", { href: recordLink(page, whose.episode) }, "Open the episode that it was found in"),
  );
}

function add(page) {
  confirming({
    ...form("Add a memory", "Remember"),
    body: [
      h("p.quiet", `It is stored in ${page.place}, as the agent “`, said(page.agent), "”."),
      field("What to remember", textBox()),
      field("Who may read it", choices(READERS, page.personId ? "shared" : "private", { name: "visibility" })),
      pinField(null),
      sinceField(),
    ],
    work: ({ content, visibility, pinned, at }) =>
      page.ask("remember", { content, visibility, pinned: JSON.parse(pinned), at: at || null }),
    then: (saved) => show(page, saved, "Remembered."),
  });
}

function edit(page, record, ask) {
  const box = textBox(record.content);
  const before = box.value; // which has a text box's line ends, and so may not be the record's text
  confirming({
    ...form("Edit this record", "Save"),
    body: [
      h("p.quiet", "For a slip. Its facts are read anew, and the old text stays among its versions."),
      field("Text", box),
      pinField(record.pinned),
    ],
    work: ({ pinned }) =>
      ask("update", {
        id: record.id,
        content: box.value === before ? null : box.value,
        pinned: JSON.parse(pinned),
        if_version: record.version,
      }),
    then: (saved) => show(page, saved, `Saved as version ${saved.record.version}.`),
  });
}

async function pin(page, record, ask) {
  const saved = await ask("update", { id: record.id, pinned: record.pinned ? null : true, if_version: record.version });
  show(page, saved, record.pinned ? "Unpinned." : "Pinned: it is in every context of whoever may read it.");
}

/** A record is replaced only by one with the same readers, and with at least its trust. */
function replace(page, record, ask, { episode }) {
  const { id, agent, visibility, trust, speaker, pinned, tier } = record;
  const alike = {
    trust,
    speaker,
    pinned,
    tier: episode ? null : tier,
    visibility: Array.isArray(visibility) ? [agent, ...visibility] : visibility,
  };
  const choose = () => (closeDialogs(), chooseSuccessor(page, record, ask));
  confirming({
    ...form("Replace this record", "Replace"),
    body: [
      h(
        "p.quiet",
        "For something that has changed. “",
        said(cut(record.content, 160)),
        "” stays on record, as true until then.",
      ),
      field("What is true now", textBox()),
      sinceField(),
      h("div", h("button.small", { type: "button", onclick: choose }, "Choose a stored record instead…")),
    ],
    work: ({ content, at }) => ask("remember", { ...alike, content, at: at || null, replaces: [id] }),
    then: (saved) => show(page, saved, "This replaces the earlier record."),
  });
}

function chooseSuccessor(page, record, ask) {
  const box = h("input", { type: "search", autocomplete: "off", autofocus: true });
  const [problem, results] = [h("div", { role: "alert" }), h("div")];
  const choose = async ({ id }) => {
    try {
      await ask("supersede", { id: record.id, by: id });
    } catch (error) {
      return fill(problem, h("p.notice.bad", error.message));
    }
    page.refresh();
    toast("Marked as replaced.");
  };
  const draw = (each) =>
    h(
      "li.headline",
      h("div", h("p.text", { id: `text-${each.id}`, dir: "auto" }, cut(each.content, 200)), about(each)),
      h("button.small", { onclick: acting(() => choose(each)), "aria-describedby": `text-${each.id}` }, "This one"),
    );
  const find = async () => {
    const query = box.value.trim() || cut(record.content, 400);
    const { hits } = await ask("recall", { query, limit: 8, include_workspace: false, preview: true });
    const others = hits
      .map((hit) => hit.record)
      .filter(({ id, status }) => status === "active" && ![record.id, ...record.derived_from].includes(id));
    return others.length ? h("ul.rows", others.map(draw)) : empty("No other record holds in this memory");
  };
  const onsubmit = (event) => (event.preventDefault(), fill(results, loading(find)));
  const search = h("form.filters.wide", { onsubmit }, field("Words of the record", box), h("button", "Find"));
  dialog("Which record replaces it?", h("div.stack", search, problem, fill(results, loading(find))));
}

function forget(page, record, ask, { person, project, episode }) {
  const effect = episode
    ? "The fact is deleted, each time that it was stated. What was said stays, and what the fact displaced holds again."
    : "It is deleted with all its versions and facts, and what it displaced holds again. Records that were derived from it stay, and there is no receipt.";
  confirming({
    title: episode ? "Dismiss this fact?" : "Forget this record?",
    body: [
      h("p.text", { dir: "auto" }, cut(record.content, 300)),
      h("p", effect),
      h("p.notice.bad", "This cannot be undone."),
    ],
    verb: episode ? "Dismiss" : "Forget",
    work: () => ask("forget", { id: record.id }),
    then() {
      page.go(person ? page.link("person", { person }) : page.link("records", { project }));
      toast(episode ? "The fact is dismissed." : "Forgotten.");
    },
  });
}

/** Go to what was just written, and say what else the write did. */
function show(page, { id, record, masked, conflicts }, done) {
  page.go(page.id === id ? page.linkWith({ version: null }) : recordLink(page, id));
  toast([
    done,
    masked.length > 0 && " Something sensitive in it was masked.",
    conflicts.length > 0 && " It disagrees with another record, and both stay.",
    record.status === "quarantined" && " It waits in quarantine.",
  ]);
}

const form = (title, verb) => ({ title, verb, isDangerous: false, isForm: true });
const pinField = (pinned) => field("When the model is given it", choices(PINS, String(pinned), { name: "pinned" }));
const sinceField = () => field(`True since (${zone}), if not just now`, h("input", { type: "date", name: "at" }));

/** The text is set as a value, since as a child its control characters would be spelled out and then saved so. */
function textBox(text = "") {
  return Object.assign(h("textarea", { name: "content", required: true, rows: 5, dir: "auto" }), { value: text });
}

// The projects: opening, renaming, exporting and erasing one, and turning its capture off.

import { h, said } from "../dom.js";
import { count, moment } from "../format.js";
import { confirming } from "../parts/dialog.js";
import { download } from "../parts/download.js";
import { eraseMemory } from "../parts/erasure.js";
import { field } from "../parts/fields.js";
import { badge, heading, meta } from "../parts/layout.js";
import { pager } from "../parts/pager.js";
import { empty, loading } from "../parts/states.js";
import { acting, toast } from "../parts/toast.js";

export function projects(page) {
  const none = () =>
    empty(
      "No projects yet",
      "A coding agent gets one for each repository that it works in.",
      page.can("writer") && h("a.button", { href: page.link("start") }, "Connect an agent"),
    );
  const draw = (project) => entry(page, project);
  return [
    heading("Projects", "Each has a memory of its own, and reads the workspace too."),
    loading(async () => pager(page, { items: await page.call("projects"), draw, none, name: "projects" })),
  ];
}

function entry(page, { name, other_names: earlier, records, last_stored: last, capture }) {
  const who = { project: name };
  const key = encodeURIComponent(name);
  const rename = () =>
    confirming({
      title: "Rename this project",
      body: [
        h("p.quiet", "The old name goes on leading to it, so its repositories need no change."),
        field("Name", h("input", { name: "name", value: name, required: true, autocomplete: "off" })),
      ],
      verb: "Rename",
      isDangerous: false,
      isForm: true,
      work: (values) => page.call("project.rename", { name: values.name.trim() }, who),
      then(renamed) {
        page.refresh();
        toast(["It is now called ", said(renamed.name), "."]);
      },
    });
  const flip = async () => {
    await page.call("project.set_capture", { on: !capture }, who);
    page.refresh();
  };
  const save = async () => download(`muninn-project-${name}.json`, [await page.callForText("project.export", {}, who)]);
  const erase = () =>
    eraseMemory(page, "project", who, [
      "All that ",
      h("strong", said(name)),
      " holds is deleted, with everything that any agent derived from it.",
    ]);
  const button = (id, label, work, tone) =>
    h(
      "button.small",
      { id: `${id}-${key}`, class: tone, onclick: acting(work), "aria-describedby": `name-${key}` },
      label,
    );
  return h(
    "li.stack.tight",
    h(
      "div",
      h(
        "div.headline",
        h("a.text", { id: `name-${key}`, href: page.link("search", who) }, said(name)),
        !capture && badge("capture off", "warn", "The hooks store none of its conversations"),
      ),
      meta(
        count(records, "record"),
        last && ["last stored ", moment(last)],
        ...earlier.map((each) => ["was ", said(each)]),
      ),
    ),
    h(
      "div.actions",
      page.can("writer") && [
        button("rename", "Rename…", rename),
        button("capture", `Turn capture ${capture ? "off" : "on"}`, flip),
      ],
      page.can("admin") && [button("export", "Export", save), button("erase", "Erase…", erase, "danger")],
    ),
  );
}

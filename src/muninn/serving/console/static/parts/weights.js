// Sliders for the ranker's weights. A trial lives in the address until an admin saves it.

import { fill, h, said } from "../dom.js";
import { words } from "../format.js";
import { field } from "./fields.js";
import { inFamilies, isDeep } from "./signals.js";
import { acting, toast } from "./toast.js";

const LARGEST = 3;
const STEPS = 100;
const PAUSE = 250;
const isSignal = (name) => !/^(profile$|decay_rate$|weak[._]|deep\.)/.test(name);

// The weights span three powers of ten, so a slider moves by their cube root.
const positionOf = (weight) => Math.round(STEPS * Math.cbrt(weight / LARGEST));
const weightAt = (position) => Number((LARGEST * (position / STEPS) ** 3).toPrecision(2));

/** The trial in the address, which is written as "recency:0.5,keyword:0". */
export function trialOf(page) {
  const pairs = page.params.weights?.split(",").map((pair) => pair.split(":"));
  return page.params.weights
    ? Object.fromEntries(pairs.map(([name, value]) => [name, name === "profile" ? value : Number(value)]))
    : undefined;
}

/** `changed` is called once the address has a new trial. */
export async function weightsPanel(page, changed) {
  const weights = await page.call("weights", { overrides: trialOf(page) });
  const actions = h("div.stack.tight.trial");
  let timer;

  const slider = ({ name, meaning }) => {
    const shown = h("span.figure", { "aria-hidden": "true" }, weights[name]);
    const oninput = () => {
      const weight = weightAt(range.valueAsNumber);
      fill(shown, weight);
      range.ariaValueText = weight;
      clearTimeout(timer);
      moved[name] = weight;
      timer = setTimeout(() => (flush(), changed()), PAUSE);
    };
    const range = h("input", {
      type: "range",
      max: STEPS,
      value: positionOf(weights[name]),
      "aria-valuetext": weights[name],
      oninput,
    });
    return h("label.slider", { title: meaning }, h("span", words(name)), range, shown);
  };
  const moved = {};
  const flush = () => {
    clearTimeout(timer);
    page.amend({
      weights: Object.entries({ ...trialOf(page), ...moved })
        .map((pair) => pair.join(":"))
        .join(","),
    });
    offer();
  };
  const offer = () => {
    if (!page.params.weights)
      return fill(
        actions,
        h(
          "p.quiet",
          "Each signal counts in proportion to its weight. Move one to rank the hits again: nothing is saved until you say so.",
        ),
      );
    const saving = page.can("admin") && h("button.primary", { onclick: acting(() => (flush(), save(page))) }, "Save");
    const note = saving ? ["For every recall by the agent “", said(page.agent), "”."] : "Only an admin can save them.";
    const discard = h("a.button", { href: page.linkWith({ weights: null }), onclick: keepFocus }, "Discard");
    return fill(actions, h("div.actions", saving, discard), h("p.quiet", note));
  };

  const onchange = ({ target }) => page.go(page.linkWith({ weights: `profile:${target.value}` }));
  const profiles = ["default", "classic"].map((name) => h("option", { selected: name === weights.profile }, name));
  const family = ({ family, label, signals }) =>
    h("fieldset", { class: `family-${family}` }, h("legend.caption", h("i.swatch"), label), signals.map(slider));
  const restore = h(
    "button.small",
    { onclick: acting(() => store(page, null, "The weights are the defaults again.")) },
    "Restore the defaults",
  );
  return [
    offer(),
    field("Profile", h("select", { id: "field-profile", onchange }, profiles)),
    inFamilies(Object.keys(weights).filter((name) => isSignal(name) && (page.params.deep || !isDeep(name)))).map(
      family,
    ),
    page.can("admin") && h("div", restore),
  ];
}

/** Only what differs from the profile is stored, so that the rest follows a new release's defaults. */
async function differences(page, overrides) {
  const weights = await page.call("weights", { overrides });
  const defaults = await page.call("weights", { overrides: weights.profile });
  return Object.fromEntries(
    Object.entries(weights).filter(([name, value]) => name === "profile" || value !== defaults[name]),
  );
}

async function save(page) {
  await store(page, await differences(page, trialOf(page)), [
    "Saved the weights of the agent “",
    said(page.agent),
    "”.",
  ]);
}

async function store(page, weights, done) {
  const before = await differences(page);
  await page.call("admin.set_weights", { weights });
  page.amend({ weights: null });
  const show = () => (keepFocus(), page.refresh());
  show();
  toast(done, { undo: () => page.call("admin.set_weights", { weights: before }).then(show) });
}

/** The button that had the focus is gone once the view is drawn again, and the panel's heading is not. */
function keepFocus() {
  document.getElementById("weights")?.focus({ preventScroll: true });
}

// Starting: signing in, and drawing the view of the address whenever that changes.

import { addressOf, currentAddress, note, noted } from "./address.js";
import { call } from "./api.js";
import { fill, h, said } from "./dom.js";
import { useZone } from "./format.js";
import { Page } from "./page.js";
import { closeDialogs } from "./parts/dialog.js";
import { empty, failure } from "./parts/states.js";
import { clearToasts, clearToastsOfOtherViews } from "./parts/toast.js";
import { ROUTES } from "./routes.js";
import { askOtherTabs, currentKey, keep } from "./session.js";
import { shell } from "./shell.js";
import { signIn } from "./views/signin.js";

const app = document.getElementById("app");
let me = null;
let page = null;
let scrolling;

async function start() {
  const { view, id, params } = currentAddress();
  if (params.key) history.replaceState(null, "", addressOf(view, id, { ...params, key: null }));
  // Only `muninn ui` signs in by a link. On a server, a stranger's link could put the user in the stranger's tenant.
  const linked = ["127.0.0.1", "localhost"].includes(location.hostname) && params.key;
  const key = linked || (currentKey() ?? (await askOtherTabs()));
  if (!key) return showSignIn();
  try {
    await enter(key, { isNew: Boolean(linked) });
  } catch (error) {
    if (error.code === "unauthenticated") showSignIn(error);
    else
      fill(
        app,
        h(
          "main.doorway",
          failure(error, () => (keep(key), start())),
        ),
      );
  }
}

/** A reload, or a second tab, is no new sign-in. */
async function enter(key, { isNew = true } = {}) {
  const [asker, zone] = await Promise.all([call("whoami", {}, key), call("tools.timezone", {}, key)]);
  if (isNew)
    await call("console.sign_in", { as: { tenant: asker.key?.tenant ?? currentAddress().params.tenant } }, key);
  useZone(zone);
  me = asker;
  keep(key);
  page = null;
  draw();
}

function showSignIn(error) {
  keep(null);
  if (page) page.isCurrent = false;
  me = page = null;
  closeDialogs();
  clearToasts();
  document.title = "Sign in · Muninn";
  fill(app, signIn(enter, error)).querySelector("input").focus();
}

async function draw() {
  if (!me) return;
  closeDialogs(); // first, since that gives the focus back to what opened one
  const [before, focused] = [page, document.activeElement?.id];
  const drawn = (page = new Page(currentAddress(), me, refresh));
  const route = ROUTES.get(page.view);
  const isSameView = before?.view === page.view && before.id === page.id;
  const scroll = noted("scroll") ?? (isSameView ? scrollY : 0);
  if (before) before.isCurrent = false;
  clearTimeout(scrolling);
  document.title = `${route?.title ?? "Not found"} · Muninn`;
  fill(app, shell(page, route, content(route)));

  const focus = () => (isSameView && focused && document.getElementById(focused)) || app.querySelector("main");
  const first = before ? focus() : app.querySelector("[data-first]");
  first?.focus({ preventScroll: true });
  if (!isSameView) scrollTo(0, 0);
  await drawn.settled();
  if (!drawn.isCurrent) return;
  if (before && document.activeElement === first) focus().focus({ preventScroll: true });
  if (scroll) scrollTo(0, scroll);
  app.querySelector("main").setAttribute("aria-busy", "false");
}

function refresh() {
  note({ scroll: scrollY });
  draw();
}

function content(route) {
  const home = h("a.button", { href: "#/search" }, "Go to search");
  if (!route) return empty("There is no such page", "The link may be incomplete.", home);
  for (const name of ["tenant", "agent"]) {
    if (me.key?.[name] && me.key[name] !== page[name]) {
      const text = ["It is for ", said(page[name]), ", and your key is for ", said(me.key[name]), "."];
      return empty(`This link is for another ${name}`, text, home);
    }
  }
  if (page.can(route.role)) return route.draw(page);
  return empty(`${route.title} needs an ${route.role}’s key`, `Yours is a ${me.role}’s.`, home);
}

function noteScroll() {
  if (app.querySelector("main[aria-busy=false]")) note({ scroll: scrollY });
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => (currentAddress().params.key ? start() : draw()));
addEventListener("hashchange", clearToastsOfOtherViews);
addEventListener("keyrefused", ({ detail }) => showSignIn(detail));
addEventListener("signedout", () => showSignIn());
addEventListener("click", ({ target }) => target.closest("a") && noteScroll(), { capture: true });
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(noteScroll, 300);
});
start();

// What surrounds every view: the menu, and the bar that says whose memory this is.

import { h, said } from "./dom.js";
import { icon } from "./parts/icons.js";
import { scopeBar } from "./parts/scope.js";
import { themeButton } from "./parts/theme.js";
import { ROUTES } from "./routes.js";
import { signOut } from "./session.js";

export function shell(page, route, content) {
  const main = h("main", { tabindex: -1, "aria-label": route?.title, "aria-busy": "true" }, content);
  const toggle = h(
    "button.plain.menu-toggle",
    { "aria-expanded": "false", "aria-controls": "menu", onclick: flip },
    icon("menu"),
    "Menu",
  );
  const brand = h(
    "a.brand",
    { href: page.link("search", { person: null }) },
    h("img", { src: "icon.svg", alt: "" }),
    "Muninn",
  );
  return h(
    "div.shell",
    h("button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    h("header.side", brand, toggle, h("div.menu", { id: "menu" }, menu(page, route), account(page))),
    h("div.stage", scopeBar(page, route), main),
  );

  function flip() {
    toggle.setAttribute("aria-expanded", toggle.getAttribute("aria-expanded") === "false");
  }
}

function menu(page, current) {
  const offered = [...ROUTES].filter(([, route]) => route.icon && page.can(route.role));
  const item = ([name, route]) => {
    const href = page.link(name, route.isTenantWide ? { person: null } : {});
    const isCurrent = name === (current?.under ?? page.view);
    return h("li", h("a", { href, "aria-current": isCurrent && "page" }, icon(route.icon), route.title));
  };
  const groups = [...Map.groupBy(offered, ([, route]) => route.group)];
  return h(
    "nav",
    { "aria-label": "Views" },
    groups.map(([group, routes]) => [h("p.caption", group), h("ul", { "aria-label": group }, routes.map(item))]),
  );
}

function account({ me }) {
  return h(
    "div.account",
    themeButton(),
    h("button.plain", { onclick: signOut }, icon("leave"), "Sign out"),
    h("p.quiet", `Signed in as ${me.role}`, me.key?.name && [" · ", said(me.key.name)]),
  );
}

addEventListener("keydown", (event) => {
  const isTyping =
    event.target.closest("input, select, textarea, dialog") || event.ctrlKey || event.metaKey || event.altKey;
  const box = document.querySelector("main input[type=search]");
  if (event.key === "/" && box && !isTyping) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});

"""axe-core on every screen and dialog: wide in the light theme, and at phone width in the dark one."""

import re
import sys
from pathlib import Path

import pytest
from support.postgres import skip_without

from muninn.serving import console

from .browsing import button

pytestmark = pytest.mark.slow

AXE = Path(sys.prefix, "axe/node_modules/axe-core/axe.min.js")
"""Where `.ci/run` installs it."""

_VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  return violations.map(({ id, impact, nodes }) => `${impact} ${id}: ${nodes[0].html}`);
}"""


def screens(desk, fact):
    """Each is a view, its parameters, and the buttons that open a dialog on it."""
    asha = {"person": desk.asha}
    return [
        ("search", {}, "Add a memory…", "Agent default", "Memory Workspace"),
        ("search", {"q": "Where do I live?", "weights": "recency:1", **asha}),
        ("context", {"q": "Where do I live?", **asha}),
        ("records", {"as_of": "2025-01-01"}),
        ("people", {}),
        ("projects", {}, "Rename…", "Erase…"),
        ("graph", {"entity": "Billing"}),
        ("quarantine", {}),
        ("links", {}, "Same person…"),
        ("rollback", {"by": "agent", "value": "buyer"}, "Roll back…", "Undo…"),
        ("audit", {"kind": "all"}),
        ("data", {}, "Open"),
        ("start", {}),
        ("person", asha, "Unlink asha@example.com"),
        (f"record/{desk.edited}", {}, "Edit…", "Replace…", "Forget…", "Erase…"),
        (f"record/{fact}", {}),
        (f"lineage/{desk.decision}", {"preview": "record"}),
    ]


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (380, "dark")])
def test_no_screen_has_a_fault(page, visit, server, memory, desk, width, theme):
    if not AXE.exists():
        skip_without("axe-core")
    memory.project("shop").remember("The tests run with pytest")
    memory.admin.retract(memory.remember("Wrong").id)
    memory.admin.erase(memory.remember("Private").id)
    every = screens(desk, next(memory.person(desk.asha).facts()).id)
    routes = (Path(console.__file__).parent / "static/routes.js").read_text()
    assert {view.partition("/")[0] for view, *_ in every} == set(re.findall(r'\["(\w+)", route', routes))
    faults = {}

    def check(screen):
        page.evaluate("() => document.querySelectorAll('details').forEach((each) => (each.open = true))")
        page.locator(".waiting").first.wait_for(state="detached")
        faults[screen] = page.evaluate(_VIOLATIONS)

    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme, reduced_motion="reduce")
    page.add_init_script(path=AXE)
    page.goto(f"{server.url}/console/")
    page.get_by_label("API key").wait_for()
    check("signing in")
    page.goto("about:blank")
    for view, params, *buttons in every:
        visit(view, **params)
        check(f"{view} {params}")
        for name in buttons:
            button(page, name).first.click()
            page.get_by_role("dialog").wait_for()
            check(f"{view}: {name}")
            page.keyboard.press("Escape")
    page.evaluate("() => document.querySelector('main').append(document.createElement('button'))")
    assert "button-name" in str(page.evaluate(_VIOLATIONS)), "axe does not find a fault that is there."
    assert {screen: found for screen, found in faults.items() if found} == {}

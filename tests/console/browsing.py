"""Finding things on a page, as a user names them."""


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def go(page, view):
    """By the menu."""
    link(page.get_by_role("navigation", name="Views"), view).click()
    page.get_by_role("main", name=view).wait_for()

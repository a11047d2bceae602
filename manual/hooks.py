"""MkDocs calls these, by their names."""

import json
import re
import sys
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))  # MkDocs loads this file by its path.

from manual import commands, interface, routes, settings  # noqa: E402

REFERENCES = {"python": interface, "commands": commands, "settings": settings, "routes": routes}

# The paragraph after the mark is for whoever reads the page's source.
_MARK = re.compile(r"^<!-- generated: (\w+) -->\n(?:.+\n)*", re.MULTILINE)
_OUTSIDE = re.compile(r"\]\(\.\./([^)#]+)(#[^)]*)?\)")


def on_files(files, config):
    """Add the OpenAPI document, and a page for each file outside docs/ that a page links to."""
    linked = {
        found[1] for page in files.documentation_pages() for found in _OUTSIDE.finditer(page.content_string)
    }
    for name in sorted(linked - {"README.md"}):
        path = ROOT / name
        shown = [path] if path.is_file() else sorted(each for each in path.iterdir() if each.is_file())
        content = "".join(map(_listing, shown))
        files.append(
            File.generated(config, _page_of(name), content=f"---\nsearch: {{exclude: true}}\n---\n{content}")
        )
    files.append(File.generated(config, "openapi.json", content=json.dumps(routes.document())))
    return files


def on_page_markdown(markdown, **_):
    markdown = _OUTSIDE.sub(lambda found: f"]({_page_of(found[1])})", markdown)
    return _MARK.sub(lambda found: REFERENCES[found[1]].reference().text, markdown)


def _page_of(name):
    return "index.md" if name == "README.md" else f"source-{re.sub(r'[/.]', '-', name)}.md"


def _listing(path):
    return f"# {path.relative_to(ROOT).as_posix()}\n\n`````{path.suffix[1:]}\n{path.read_text('utf-8')}\n`````\n\n"

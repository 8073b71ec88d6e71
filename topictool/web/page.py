"""The one page that is both the report and the workbench."""

import base64
import hashlib
import json
import re
from importlib.resources import files
from typing import Any

from topictool.web import asset, render

_IMPORT = re.compile(r'^import [^;]*? from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def render_page(title: str, data: dict[str, Any] | None = None) -> str:
    """With no `data` it asks its server. Its policy lets it reach nothing else."""
    script = "".join(_modules("main.js", set()))
    sheets = sorted(each.name for each in files(__package__).joinpath("front").iterdir())
    style = "".join(asset(f"front/{name}") for name in sheets if name.endswith(".css"))
    rules = [f"script-src '{_digest(script)}'", f"style-src '{_digest(style)}'", "img-src data:"]
    rules += [
        f"connect-src '{'none' if data else 'self'}'",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    policy = "; ".join(["default-src 'none'", *rules])
    # Only these two can end a script element or confuse the search for its end.
    held = as_json(data).replace("</", r"<\/").replace("<!", r"<\u0021")
    values = {"title": title, "policy": policy, "script": script, "style": style}
    return render("front/page.html.jinja", data=held, is_report=bool(data), **values)


def as_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False)


def _modules(name: str, included: set[str]) -> list[str]:
    """A module after those that it imports, as parts of one script. They share one scope."""
    if name in included:
        return []
    included.add(name)
    source = asset(f"front/{name}")
    earlier = [text for other in _IMPORT.findall(source) for text in _modules(other, included)]
    return [*earlier, _EXPORT.sub("", _IMPORT.sub("", source))]


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()

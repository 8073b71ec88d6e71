"""The report and the charts: their templates, and the files that they are written to."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from topictool.core.errors import InputError
from topictool.core.outputs import Kind, Output, format_suffix, starting_like

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def render(template: str, **values: Any) -> str:
    """Fill in a template, escaping every value."""
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return _NOT_XML.sub("\ufffd", environment.get_template(template).render(values)) + "\n"


def page_output(path: Path, inputs: Sequence[Path], *, with_excerpts: bool) -> Output:
    is_ours = starting_like(rb'.{0,200}<meta name="generator" content="topictool"')
    kind = Kind("a report", (".html", ".htm"), is_ours, holds_documents=with_excerpts)
    return _named_output(path, kind, inputs)


def chart_output(path: Path, inputs: Sequence[Path]) -> Output:
    kind = Kind("a chart of trends", (".svg",), starting_like(rb"<svg [^>]*>\s*<!-- topictool -->"))
    return _named_output(path, kind, inputs)


def _named_output(path: Path, kind: Kind, inputs: Sequence[Path]) -> Output:
    """A browser goes by the suffix, so there must be one."""
    output = Output(path, kind, inputs)
    if format_suffix(path) not in kind.suffixes:
        raise InputError(f"{path} is to hold {kind.name}; end its name in {kind.suffixes[0]}.")
    return output

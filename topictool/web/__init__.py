"""The report, the workbench and the charts: their templates, and the files that hold them."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from topictool.core.errors import InputError, listed
from topictool.core.outputs import Kind, Output, format_suffix, starting_like

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def render(template: str, **values: Any) -> str:
    """Fill in a template, escaping every value."""
    return _NOT_XML.sub("\ufffd", _templates().get_template(template).render(values)) + "\n"


def page_output(path: Path, inputs: Sequence[Path], *, with_excerpts: bool) -> Output:
    is_ours = starting_like(rb'.{0,200}<meta name="generator" content="topictool"')
    kind = Kind("a report", (".html", ".htm"), is_ours, holds_documents=with_excerpts)
    return named_output(path, kind, inputs)


def named_output(path: Path, kind: Kind, inputs: Sequence[Path]) -> Output:
    """A viewer goes by the suffix, so there must be one."""
    output = Output(path, kind, inputs)
    if format_suffix(path) not in kind.suffixes:
        raise InputError(f"{path} is to hold {kind.name}; end its name in {listed(kind.suffixes)}.")
    return output


@cache
def _templates() -> Any:
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    return Environment(
        loader=FunctionLoader(asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )

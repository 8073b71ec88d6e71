"""A chart as an SVG, PDF or PNG file."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from topictool.core.errors import InputError
from topictool.core.outputs import Kind, Output, format_suffix, starting_like
from topictool.web import named_output
from topictool.web.charts.panels import Chart

_MARK = b"\n% topictool\n"  # after the end of a PDF or a PNG, where readers pass over it
_DOTS_PER_INCH = 300
_POINTS_PER_PIXEL = 72 / 96  # the converter takes one for the other
_SIZE = re.compile(r'(?:(?<= width=")|(?<= height="))[\d.]+')
_BEYOND_LATIN = re.compile(r"(?![\0-\u024f])\w")
_ONE_LETTER = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="20" height="20">'
    '<text y="15" font-family="Liberation Sans">{}</text></svg>'
)


def chart_output(path: Path, inputs: Sequence[Path]) -> Output:
    is_text = format_suffix(path) not in (".pdf", ".png")
    return named_output(path, Kind("a chart", (".svg", ".pdf", ".png"), _is_ours, is_text), inputs)


def write_chart(chart: Chart, output: Output) -> None:
    svg, suffix = chart.for_paper(), format_suffix(output.path)
    if suffix == ".svg":
        output.write(svg.encode())
        return
    import vl_convert

    _check_fonts(svg)
    svg = _SIZE.sub(lambda size: f"{float(size[0]) * _POINTS_PER_PIXEL:g}", svg, count=2)
    if suffix == ".pdf":
        output.write(vl_convert.svg_to_pdf(svg) + _MARK)
    else:
        output.write(vl_convert.svg_to_png(svg, ppi=_DOTS_PER_INCH) + _MARK)


def _check_fonts(svg: str) -> None:
    """A letter that no font has would be drawn as the same box as one that does not exist."""
    from vl_convert import svg_to_png

    scripts = {unicodedata.name(each, "?").split()[0]: each for each in _BEYOND_LATIN.findall(svg)}
    for letter in scripts.values():
        if svg_to_png(_ONE_LETTER.format(letter)) == svg_to_png(_ONE_LETTER.format("\U0010fffd")):
            raise InputError(
                f"No font here can draw {letter}; install one, such as Noto, or save as .svg."
            )


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_MARK)))
        return file.read() == _MARK or starting_like(rb"<svg [^>]*>\s*<!-- topictool -->")(path)

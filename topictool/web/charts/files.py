"""A chart as an SVG, PDF or PNG file."""

from collections.abc import Sequence
from pathlib import Path

from topictool.core.outputs import Kind, Output, format_suffix, starting_like
from topictool.web import named_output
from topictool.web.charts.panels import Chart

_MARK = b"\n% topictool\n"  # after the end of a PDF or a PNG, where readers pass over it
_DOTS_PER_INCH, _PIXELS_PER_INCH = 300, 96


def chart_output(path: Path, inputs: Sequence[Path]) -> Output:
    is_text = format_suffix(path) not in (".pdf", ".png")
    return named_output(path, Kind("a chart", (".svg", ".pdf", ".png"), _is_ours, is_text), inputs)


def write_chart(chart: Chart, output: Output) -> None:
    svg, suffix = chart.for_paper(), format_suffix(output.path)
    if suffix == ".svg":
        output.write(svg.encode())
        return
    import vl_convert

    if suffix == ".pdf":
        output.write(vl_convert.svg_to_pdf(svg) + _MARK)
    else:
        scale = 72 / _PIXELS_PER_INCH  # it takes a pixel for a point
        output.write(vl_convert.svg_to_png(svg, scale, _DOTS_PER_INCH) + _MARK)


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(_MARK)))
        return file.read() == _MARK or starting_like(rb"<svg [^>]*>\s*<!-- topictool -->")(path)

"""Draws tiles as SVG, coloured by the core that moves them.

Two axes span a panel, and each panel is one slice of tiles across the others. The picture stays
small however many tiles there are: cells then stand for several tiles, and slices are sampled.
"""

import colorsys
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from xml.etree import ElementTree

from reaxis._arguments import Dims
from reaxis.cli.terminal import printable

MOST_BARS = 128

_MOST_PANELS = 12
_PANELS_PER_ROW = 4
# In pixels.
_WIDTH = 1000
_MARGIN = 24
_GUTTER = 28  # left of a panel, for the label of its rows
_LEAST_CELL = 6
_BAR_HEIGHT = 48
_INK = "#1f2430"
_FAINT = "#5c6370"
_ALERT = "#a33b00"


@dataclass(frozen=True, slots=True)
class TileMap:
    """Tiles whose cuts along one axis are the same at every position of the others."""

    title: str
    summary: str
    subject: str
    shape: Dims
    # The worker, the origin and the extent of the tile that holds a position.
    tile_at: Callable[[Dims], tuple[int, Dims, Dims]]
    worker: str
    workers: int
    load_unit: str
    loads: Sequence[int]
    remarks: Sequence[str] = ()


class _Span(NamedTuple):
    start: int
    stop: int


class _Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


def _colour(worker: int) -> str:
    # Steps of the golden angle keep neighbours far apart in hue.
    red, green, blue = colorsys.hls_to_rgb(
        (0.58 + worker * 0.381966) % 1, (0.70, 0.62, 0.78)[worker % 3], 0.62
    )
    return f"#{round(red * 255):02x}{round(green * 255):02x}{round(blue * 255):02x}"


class _Canvas:
    """An SVG document that grows downwards."""

    def __init__(self) -> None:
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg")
        self._root.set("font-family", "DejaVu Sans, Verdana, sans-serif")
        self._add("rect", width="100%", height="100%", fill="white")
        self.bottom = float(_MARGIN)

    def _add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        spelled = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 2):g}"
            for name, value in attributes.items()
        }
        return ElementTree.SubElement(self._root, tag, spelled)

    def text(self, x: float, y: float, words: str, size: float, **style: str) -> None:
        style.setdefault("fill", _FAINT)
        self._add("text", x=x, y=y, font_size=size, **style).text = printable(words)

    def paragraph(self, words: str, size: float, **style: str) -> None:
        """Add text at the bottom, made smaller if it would not fit the width."""
        self.bottom += size * 1.5
        fitting = (_WIDTH - 2 * _MARGIN) / (0.6 * len(words))
        self.text(_MARGIN, self.bottom - size * 0.4, words, min(size, fitting), **style)

    def cell(self, box: _Box, fill: str, tooltip: str) -> None:
        shape = self._add("rect", **box._asdict(), fill=fill, stroke="white", stroke_width=0.7)
        ElementTree.SubElement(shape, "title").text = tooltip

    def finish(self) -> str:
        height = math.ceil(self.bottom)
        self._root.attrib.update(
            width=str(_WIDTH), height=str(height), viewBox=f"0 0 {_WIDTH} {height}"
        )
        ElementTree.indent(self._root, space="")
        return ElementTree.tostring(self._root, encoding="unicode") + "\n"


def _cuts(tiles: TileMap, axis: int | None, most: int) -> tuple[list[_Span], bool]:
    """Return the tiles along an axis, and whether neighbours were joined to keep within `most`."""
    if axis is None:
        return [_Span(0, 1)], False
    extent = tiles.shape[axis]

    def end_of_tile(at: int) -> int:
        _, origin, size = tiles.tile_at(tuple(at * (a == axis) for a in range(len(tiles.shape))))
        return origin[axis] + size[axis]

    for least in (1, -(-extent // most)):
        spans = [_Span(0, end_of_tile(least - 1))]
        while spans[-1].stop < extent and len(spans) < most:
            start = spans[-1].stop
            spans.append(_Span(start, end_of_tile(min(start + least, extent) - 1)))
        if spans[-1].stop == extent:
            break
    return spans, least > 1


def _panel_axes(tiles: TileMap) -> tuple[int | None, int]:
    """Return the axes of rows and columns: those with real cuts first, then those with most."""
    shape = tiles.shape
    size = tiles.tile_at((0,) * len(shape))[2]
    ranked = sorted(
        range(len(shape)), key=lambda a: (1 < size[a] < shape[a], shape[a] / size[a], shape[a])
    )
    if len(shape) == 1:
        return None, 0
    rows, columns = sorted(ranked[-2:])
    # A panel is wider than high, so a lone run of cuts goes across.
    return (columns, rows) if size[columns] == shape[columns] else (rows, columns)


def _slices(tiles: TileMap, others: Sequence[int]) -> tuple[list[dict[int, int]], bool]:
    """Return evenly spaced positions along the other axes, and whether any tiles are left out."""
    cuts = {axis: _cuts(tiles, axis, _MOST_PANELS) for axis in others}
    cut_axes = {axis: spans for axis, (spans, _) in cuts.items() if len(spans) > 1}
    total = math.prod(map(len, cut_axes.values()))
    shown = min(total, _MOST_PANELS)
    slices = []
    for panel in range(shown):
        rest = panel * total // shown
        position = {}
        for axis, spans in reversed(cut_axes.items()):
            rest, index = divmod(rest, len(spans))
            position[axis] = spans[index].start
        slices.append(dict(sorted(position.items())))
    return slices, shown < total or any(joined for _, joined in cuts.values())


@dataclass(frozen=True, slots=True)
class _Panel:
    tiles: TileMap
    row_axis: int | None
    column_axis: int
    rows: Sequence[_Span]
    columns: Sequence[_Span]

    def draw(self, canvas: _Canvas, frame: _Box, at: dict[int, int]) -> None:
        """Draw the tiles that hold the positions `at` of the other axes."""
        shape = self.tiles.shape
        x_scale = frame.width / self.columns[-1].stop
        y_scale = frame.height / self.rows[-1].stop
        for row in self.rows:
            for column in self.columns:
                corner: dict[int | None, int] = {self.row_axis: row.start}
                corner[self.column_axis] = column.start
                position = tuple(corner.get(a, at.get(a, 0)) for a in range(len(shape)))
                box = _Box(
                    frame.x + column.start * x_scale,
                    frame.y + row.start * y_scale,
                    (column.stop - column.start) * x_scale,
                    (row.stop - row.start) * y_scale,
                )
                self._draw_cell(canvas, box, position)

        bottom, middle = frame.y + frame.height, frame.y + frame.height / 2
        label = f"axis {self.column_axis}: {shape[self.column_axis]}"
        canvas.text(frame.x + frame.width / 2, bottom + 14, label, 11, text_anchor="middle")
        if self.row_axis is not None:
            label = f"axis {self.row_axis}: {shape[self.row_axis]}"
            turn = f"rotate(-90 {frame.x - 6:g} {middle:g})"
            canvas.text(frame.x - 6, middle, label, 11, text_anchor="middle", transform=turn)
        if at:
            where = ", ".join(str(at.get(a, ":")) for a in range(len(shape)))
            size = min(11, frame.width / (0.55 * len(where)))
            canvas.text(frame.x, frame.y - 5, f"[{where}]", size, fill=_INK)

    def _draw_cell(self, canvas: _Canvas, box: _Box, position: Dims) -> None:
        worker, origin, extent = self.tiles.tile_at(position)
        tooltip = f"{self.tiles.worker} {worker}: {list(extent)} at {list(origin)}"
        canvas.cell(box, _colour(worker), tooltip)
        size = min(
            11, box.height - 1.5, (box.width - 2) / (0.65 * len(str(self.tiles.workers - 1)))
        )
        if size >= _LEAST_CELL:
            x, y = box.x + box.width / 2, box.y + box.height / 2 + size * 0.36
            style = {"fill": _INK, "text_anchor": "middle", "pointer_events": "none"}
            canvas.text(x, y, str(worker), size, **style)


def _draw_panels(canvas: _Canvas, tiles: TileMap) -> None:
    row_axis, column_axis = _panel_axes(tiles)
    others = [axis for axis in range(len(tiles.shape)) if axis not in (row_axis, column_axis)]
    slices, sampled = _slices(tiles, others)
    per_row = min(len(slices), _PANELS_PER_ROW)
    pitch = (_WIDTH - 2 * _MARGIN) / per_row
    width = pitch - _GUTTER
    height = 64 if row_axis is None else (448, 360, 280, 200)[per_row - 1]
    rows, rows_joined = _cuts(tiles, row_axis, height // _LEAST_CELL)
    columns, columns_joined = _cuts(tiles, column_axis, int(width // _LEAST_CELL))

    caption = f"{tiles.subject}, coloured by {tiles.worker}; not to scale."
    if sampled:
        caption += f" {len(slices)} of its slices are shown."
    if rows_joined or columns_joined:
        caption += " A cell stands for several tiles, and shows the first."
    canvas.bottom += 6
    canvas.paragraph(caption, 12)
    panel = _Panel(tiles, row_axis, column_axis, rows, columns)
    for first in range(0, len(slices), per_row):
        canvas.bottom += 22 if len(slices) > 1 else 8
        for column, at in enumerate(slices[first : first + per_row]):
            frame = _Box(_MARGIN + _GUTTER + column * pitch, canvas.bottom, width, height)
            panel.draw(canvas, frame, at)
        canvas.bottom += height + 20


def _draw_loads(canvas: _Canvas, tiles: TileMap) -> None:
    loads = tiles.loads[:MOST_BARS]
    caption = f"{tiles.load_unit} per {tiles.worker}, at most {max(loads)}"
    if len(loads) < tiles.workers:
        caption += f" (the first {len(loads)} of {tiles.workers})"
    canvas.bottom += 6
    canvas.paragraph(caption, 12)
    base = canvas.bottom + 6 + _BAR_HEIGHT
    pitch = min(48, (_WIDTH - 2 * _MARGIN - _GUTTER) / len(loads))
    labelled_every = 2 ** max(0, math.ceil(math.log2(24 / pitch)))
    for worker, load in enumerate(loads):
        x = _MARGIN + _GUTTER + worker * pitch
        height = max(3, _BAR_HEIGHT * load / max(loads))
        fill = _colour(worker) if load else "#c8ccd4"
        canvas.cell(_Box(x, base - height, pitch, height), fill, f"{tiles.worker} {worker}: {load}")
        if worker % labelled_every == 0:
            canvas.text(x + pitch / 2, base + 13, str(worker), 10, text_anchor="middle")
    canvas.bottom = base + 20


def draw(maps: Sequence[TileMap]) -> str:
    """Return an SVG document with the maps below each other."""
    canvas = _Canvas()
    for tiles in maps:
        canvas.paragraph(tiles.title, 16, fill=_INK, font_weight="bold")
        canvas.paragraph(tiles.summary, 13, fill=_INK)
        for remark in tiles.remarks:
            canvas.paragraph(remark, 12, fill=_ALERT)
        _draw_panels(canvas, tiles)
        _draw_loads(canvas, tiles)
        canvas.bottom += _MARGIN
    return canvas.finish()

"""A4 pages that text flows through. Positions are in points from a page's top left corner."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from smorn.core.version import VERSION
from smorn.reports.document import Block, Heading, Table

PAGE_WIDTH, PAGE_HEIGHT = 595.0, 842.0
LEFT, TOP, WIDTH, BOTTOM = 50.0, 50.0, 495.0, 792.0
INK, GREY, RULE = "#1a1a1a", "#666666", "#bbbbbb"
_BODY, _LEADING = 8.6, 12.0
_LETTER = 0.54  # a generous mean width, in ems
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a signal's name is a dollar sign
    "text.hinting": "none",
    "font.size": 7.5,
    "axes.titlesize": 8.5,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.5,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "legend.frameon": False,
    "path.simplify_threshold": 0.3,
}


@contextmanager
def open_book(file: io.BytesIO, title: str, footer: str) -> Iterator["Book"]:
    metadata = {"Title": title, "Creator": f"smorn {VERSION}", "CreationDate": None}
    with mpl.rc_context(), warnings.catch_warnings(), PdfPages(file, metadata=metadata) as pages:
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box stands for a letter that the font lacks
        book = Book(pages, footer)
        yield book
        book.turn()


class Book:
    """``y`` is where the next thing goes."""

    def __init__(self, pages: PdfPages, footer: str) -> None:
        self._pages, self._footer = pages, footer
        self._begin_page()

    def _begin_page(self) -> None:
        self.figure = Figure((PAGE_WIDTH / 72, PAGE_HEIGHT / 72), dpi=72)
        self._points = Affine2D().scale(1 / PAGE_WIDTH, -1 / PAGE_HEIGHT).translate(0, 1) + self.figure.transFigure
        self.y = TOP

    def turn(self) -> None:
        """Finish the page, unless it is blank."""
        if self.y > TOP:
            self.text(LEFT, BOTTOM + 22, shortened(self._footer, WIDTH - 30, 7), 7, color=GREY)
            self.text(LEFT + WIDTH, BOTTOM + 22, str(self._pages.get_pagecount() + 1), 7, color=GREY, ha="right")
            self._pages.savefig(self.figure)
            self._begin_page()

    def reserve(self, height: float) -> float:
        """Take this much room, on a new page if need be, and return its top."""
        self.need(height)
        self.y += height
        return self.y - height

    def has_room(self, height: float) -> bool:
        return self.y + height <= BOTTOM

    def need(self, height: float) -> None:
        if not self.has_room(height):
            self.turn()

    def draw(self, artist: Artist) -> None:
        artist.set_transform(self._points)
        self.figure.add_artist(artist)

    def text(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        style.setdefault("color", INK)
        self.draw(Text(x, y, " ".join(text.split()), fontsize=size, **style))

    def line(self, x: ArrayLike, y: ArrayLike, color: str, width: float = 0.5) -> None:
        self.draw(Line2D(x, y, color=color, linewidth=width))

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = PAGE_HEIGHT - top - height
        return self.figure.add_axes((left / PAGE_WIDTH, bottom / PAGE_HEIGHT, width / PAGE_WIDTH, height / PAGE_HEIGHT))

    def write(self, blocks: Iterable[Block]) -> None:
        for block, following in pairwise([*blocks, ""]):
            match block:
                case Heading(text):
                    self.need(23 + (_opening_height(following) if isinstance(following, Table) else 40))
                    self.text(LEFT, self.reserve(23) + 16, text, 10.5, weight="bold")
                case Table():
                    self._table(block)
                case _:
                    self.paragraph(block)

    def paragraph(self, text: str, size: float = _BODY, color: str = INK) -> None:
        for line in textwrap.wrap(text, int(WIDTH / (_LETTER * size)), break_on_hyphens=False):
            self.text(LEFT, self.reserve(_LEADING * size / _BODY) + size, line, size, color=color)
        self.y += 4

    def _table(self, table: Table, size: float = 7.5) -> None:
        columns = zip(table.header, *table.rows, strict=True)
        widths = [min(max(map(len, column)), 34) * 0.6 * size + 14 for column in columns]
        widths = [width * min(1, WIDTH / sum(widths)) for width in widths]
        self.need(_opening_height(table))
        self._row(table.header, widths, table.text_columns, size, "bold")
        self.line([LEFT, LEFT + sum(widths) - 8], [self.y + 1] * 2, RULE)
        self.y += 2
        for row in table.rows:
            self._row(row, widths, table.text_columns, size, "normal")
        self.y += 8

    def _row(self, cells: Sequence[str], widths: Sequence[float], text_columns: int, size: float, weight: str) -> None:
        x, y = LEFT, self.reserve(10.5) + size + 1
        for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            at, align = (x, "left") if index < text_columns else (x + width - 8, "right")
            self.text(at, y, shortened(cell, width, size), size, ha=align, weight=weight)
            x += width


def _opening_height(table: Table) -> float:
    return min(11 * len(table.rows) + 20, 200)


def shortened(text: str, width: float, size: float) -> str:
    """Cut from the middle, since tag names often differ only at their ends."""
    room = int(width / (_LETTER * size))
    return text if len(text) <= room else f"{text[: room // 2]}…{text[-((room - 1) // 2) :]}"

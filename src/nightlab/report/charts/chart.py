"""A chart, its table, and how it becomes a file."""

import contextlib
import io
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from nightlab.report.claims import tick_text
from nightlab.report.experiments import BETTER, Results
from nightlab.report.sheets import Row
from nightlab.report.wording import one_line
from nightlab.study.settings import SCORE

if TYPE_CHECKING:
    import matplotlib.axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Axes: TypeAlias = "matplotlib.axes.Axes"  # by name, since importing matplotlib takes half a second
GREY, BLUE, GREEN, RED, INK = "#9aa0a6", "#1a66c2", "#12804a", "#c5372c", "#3c4043"
FORMATS = ("png", "svg", "pdf")
_STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "svg.hashsalt": "nightlab",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "text.usetex": False,
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}  # same data, same bytes
_DRAWING = threading.Lock()  # matplotlib's settings are global


class Spot(NamedTuple):
    """Where a chart has marked an experiment, so that a page can put a link there."""

    kind: str  # of mark
    x: float
    y: float
    number: int


@dataclass(frozen=True)
class Chart:
    """One picture, for a report's files and for a page."""

    name: str  # of its files
    title: str
    draw: Callable[[Axes], Sequence[Spot] | None]
    caption: str = ""
    rows: Sequence[Row] = ()  # the numbers that it shows
    size: tuple[float, float] = (9, 5)  # inches
    legend: bool = True  # of whatever `draw` has labelled, under the axes

    @contextlib.contextmanager
    def drawn(self) -> Iterator[tuple["Figure", Sequence[Spot]]]:
        """The figure and its spots, to be saved inside this context."""
        import matplotlib
        from matplotlib.figure import Figure

        with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure, width = Figure(figsize=self.size, dpi=130, layout="constrained"), self.size[0]
            axes = figure.add_subplot()
            axes.set_title(label(self.title, round(width * 11)), loc="left", fontsize=11)
            spots = self.draw(axes)
            if self.legend and axes.get_legend_handles_labels()[0]:
                figure.legend(loc="outside lower center", ncols=max(int(width / 2.7), 1), frameon=False, fontsize=9)
            yield figure, spots or ()

    def render(self, *formats: str) -> list[bytes]:
        """A file in each format. All text in an SVG file is escaped."""
        with self.drawn() as (figure, _):
            return [saved(figure, format) for format in formats]


def saved(figure: "Figure", format: str) -> bytes:
    """The figure as a file. Its layout is fixed from then on."""
    figure.savefig(file := io.BytesIO(), format=format, metadata=_UNDATED.get(format))
    figure.set_layout_engine("none")
    return file.getvalue()


def label(text: str, most: int = 60) -> str:
    """Other people's text, which matplotlib must neither typeset as mathematics nor leave out of a legend."""
    line = one_line(text, most).replace("$", r"\$")
    return f" {line}" if line.startswith("_") else line


def gain_axis(axis: "Axis", relative: bool) -> None:
    """Label an axis's ticks as gains."""
    axis.set_major_formatter(lambda gain, _: tick_text(gain, relative))


def score_label(results: Results) -> str:
    """The name of an axis of scores."""
    return f"{label(results.score_name, 30)}{', dev mean' if results.study else ''} ({BETTER[results.direction]})"


def gain_label(results: Results, over: str = "the start program") -> str:
    """The name of an axis of gains."""
    name = "" if results.score_name == SCORE else f" in {label(results.score_name, 20)}"
    return f"gain{name} over {over}"


def titled(results: Results, subject: str) -> str:
    """A picture travels without its report, so its title says if the figures are not verified."""
    caveat = f" ({results.caveat})" if results.caveat else ""
    return f"{one_line(results.name, 32)}: {subject}{caveat}"


def solution_chart(title: str, draw: Callable[[Axes], None], caption: str = "") -> Chart:
    """A solution, as its problem draws it."""
    return Chart("best_solution", title, draw, caption, size=(7, 6), legend=False)

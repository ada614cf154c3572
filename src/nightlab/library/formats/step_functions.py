"""Step functions, given by the heights of equal steps: their checks, their convolutions and their picture."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from nightlab.files import read_text
from nightlab.library.formats.constructions import Floats, Size, finite_numbers, read_size
from nightlab.scores import Infeasible, Score

MAX_STEPS = 2_000_000
MAX_FILE_BYTES = 64 << 20

_BASE, _DIGITS = 1024.0, 8  # a height is written with 80 bits


def load(path: Path) -> Size:
    """`n` is the most steps that a function may have."""
    return read_size(path, {"n": range(1, MAX_STEPS + 1)}, "the most steps that the function may have, such as 1000")


def read_solution(instance: Size, path: Path) -> object:
    """A JSON list. It is given as an array, for which the limit on a solution's size is higher."""
    heights = json.loads(read_text(path, MAX_FILE_BYTES))
    try:
        return finite_numbers(heights, "the heights")
    except Infeasible:  # `score` says why
        return heights


def heights_of(instance: Size, solution: Any, low: float = -math.inf, high: float = math.inf) -> Floats:
    """The heights, once it is certain that there are not too many and that each is in its range."""
    heights = finite_numbers(solution, "the heights")
    if not 1 <= len(heights) <= instance["n"]:
        raise Infeasible(f"there are {len(heights):,} steps, and the instance allows 1 to {instance['n']:,}")
    for step in np.flatnonzero((heights < low) | (heights > high))[:1]:
        limit = f"below {low:g}" if heights[step] < low else f"above {high:g}"
        raise Infeasible(f"step {step + 1} has the height {float(heights[step])!r}, which is {limit}")
    return heights


def normalised(heights: Floats) -> Floats:
    """Times the power of two that brings the largest between 1/2 and 1, so that no scale overflows or underflows."""
    if not heights.any():
        raise Infeasible("every height is 0")
    return np.ldexp(heights, -math.frexp(np.abs(heights).max())[1])


def convolution(first: Floats, second: Floats) -> Floats:
    """The full convolution of numbers from -1 to 1, each entry correct to its last two bits.

    A plain FFT's error grows with the largest entries, which a search could exploit. So each number is rounded to a
    multiple of 2**-80 and split into digits. The digits' convolutions are whole numbers below 2**42, which an FFT gives
    with an error far below 1/2, and so exactly. They are added with their carries, from the last place to the first.
    """
    length = len(first) + len(second) - 1
    size = 1 << length.bit_length()
    ours = [np.fft.rfft(digits, size) for digits in _digits(first)]
    theirs = ours if second is first else [np.fft.rfft(digits, size) for digits in _digits(second)]
    carry, fraction = np.zeros(length), np.zeros(length)
    for place in reversed(range(len(ours) + len(theirs) - 1)):
        spectrum = np.zeros_like(ours[0])
        for own in range(max(0, place - len(theirs) + 1), min(place + 1, len(ours))):
            spectrum += ours[own] * theirs[place - own]
        column = np.rint(np.fft.irfft(spectrum, size)[:length]) + carry
        carry = np.rint(column / _BASE)
        fraction = (fraction + (column - carry * _BASE)) / _BASE
    return (carry + fraction) / _BASE


def peak_score(heights: Floats) -> Score:
    """2n |max(f * f)| / (sum f)², the score of the first and the third autocorrelation inequality."""
    f = normalised(heights)
    if abs(total := math.fsum(f.tolist())) < 1e-100:
        raise Infeasible("the heights add up to 0")
    return Score(2 * len(f) * abs(float(convolution(f, f).max())) / total**2, steps_note(f))


def steps_note(heights: Floats) -> str:
    """How many steps a function has, in words."""
    return "1 step" if len(heights) == 1 else f"{len(heights):,} steps"


def draw(instance: Size, solution: Any, axes: Any) -> None:
    """The function and its convolution with itself, each as a share of its own peak."""
    f = normalised(heights_of(instance, solution))
    draw_steps(axes, f / np.abs(f).max(), (-0.25, 0.25), "f")
    square = convolution(f, f)
    draw_curve(axes, square / square.max(), (-0.5, 0.5), "f * f")
    axes.set(ylabel="share of the peak")


def draw_steps(axes: Any, heights: Floats, ends: tuple[float, float], label: str) -> None:
    """Equal steps between two ends."""
    edges = np.linspace(*ends, len(heights) + 1)
    axes.plot(edges, np.append(heights, heights[-1]), drawstyle="steps-post", linewidth=0.8, label=label)


def draw_curve(axes: Any, values: Floats, ends: tuple[float, float], label: str) -> None:
    """The convolution of step functions, which is linear between its values and 0 at both ends."""
    axes.plot(np.linspace(*ends, len(values) + 2), np.pad(values, 1), linewidth=1.2, label=label)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)


def _digits(values: Floats) -> list[Floats]:
    """In base 1024, with signs, from the first place after the point. Each step is exact."""
    digits: list[Floats] = []
    while len(digits) < _DIGITS and (values.any() or not digits):
        digits.append(np.rint(values * _BASE))
        values = values * _BASE - digits[-1]
    return digits

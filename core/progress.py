"""Progress reporting, log messages and cancellation."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from types import SimpleNamespace
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Remark:
    """A log message, at information or warning level."""

    text: str
    is_warning: bool


@dataclass(frozen=True)
class Progress:
    """A reporter of a job's progress and log messages.

    Parameters
    ----------
    listener : callable
        Called with the completed fraction, or with a `Remark` that has `text` and `is_warning`. It can cancel the job
        by raising an exception.

    Attributes
    ----------
    remarks : list of Remark
        All messages logged so far, without duplicates.

    Examples
    --------
    >>> progress = Progress(print)
    >>> progress.warn("Check the units.")
    Remark(text='Check the units.', is_warning=True)
    """

    listener: Callable[[float | Remark], None] = lambda event: None
    remarks: list[Remark] = field(default_factory=list)
    start: float = 0.0
    end: float = 1.0

    @classmethod
    def with_logging(cls) -> "Progress":
        """Return a reporter that forwards messages to the `logging` module, which shows warnings by default."""
        return cls(_log_event)

    def set_fraction(self, fraction: float) -> None:
        """Report that `fraction` (0 to 1) of this reporter's range is complete."""
        self.listener(self._to_overall_fraction(fraction))

    def split_into_stages(self, **weights: float) -> SimpleNamespace:
        """Return a reporter for each named stage, with consecutive subranges proportional to `weights`.

        >>> stage = Progress(print).split_into_stages(read=1, write=3)
        >>> stage.write.set_fraction(0)
        0.25
        """
        total_weight = sum(weights.values()) or 1
        cumulative_weight = 0.0
        stages = {}
        for name, weight in weights.items():
            stages[name] = self._create_subrange(
                cumulative_weight / total_weight, (cumulative_weight + weight) / total_weight
            )
            cumulative_weight += weight
        return SimpleNamespace(**stages)

    def split_by_item(self, items: Sequence[Item]) -> Iterator[tuple[Item, "Progress"]]:
        """Yield each of `items` with a reporter for an equal subrange."""
        for index, item in enumerate(items):
            yield item, self._create_subrange(index / len(items), (index + 1) / len(items))

    def split_indefinitely(self) -> Iterator["Progress"]:
        """Return reporters for an unknown number of steps. Each covers a third of the remaining range."""
        return (self._create_subrange(1 - (2 / 3) ** step, 1 - (2 / 3) ** (step + 1)) for step in count())

    @property
    def zero_width_range(self) -> "Progress":
        """A reporter for a short step, which supports logging and cancellation but does not advance the progress."""
        return replace(self, end=self.start)

    def track_items(self, items: Sequence[Item]) -> Iterator[Item]:
        """Yield each of `items`, reporting progress at most 1,000 times."""
        stride = len(items) // 1000 + 1
        for index, item in enumerate(items):
            if index % stride == 0:
                self.set_fraction(index / len(items))
            yield item

    def log_info(self, text: str) -> None:
        """Log `text` at information level, unless it has already been logged."""
        self._emit_remark(Remark(text, is_warning=False))

    def warn(self, text: str) -> None:
        """Log `text` as a warning, unless it has already been logged."""
        self._emit_remark(Remark(text, is_warning=True))

    def _create_subrange(self, start: float, end: float) -> "Progress":
        return replace(self, start=self._to_overall_fraction(start), end=self._to_overall_fraction(end))

    def _to_overall_fraction(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)

    def _emit_remark(self, remark: Remark) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)
            self.listener(remark)


def _log_event(event: float | Remark) -> None:
    if isinstance(event, Remark):
        logging.getLogger("geohawk").log(logging.WARNING if event.is_warning else logging.INFO, event.text)

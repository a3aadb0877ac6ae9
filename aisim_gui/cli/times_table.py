"""Prints the four times of operators side by side, or adds them to the operators' JSON."""

from typing import Any, NamedTuple

from aisim_gui.cli.output import print_table
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.four_times import METHODS, FourTimes

Row = tuple[str, int, FourTimes]  # an operator's name, its number of runs, and their times


class TimesTable(NamedTuple):
    die: str | None
    rows: list[Row]

    @property
    def total(self) -> FourTimes:
        return FourTimes.total(times for _, _, times in self.rows)

    def added_to(self, breakdown: Any) -> dict[str, Any]:
        """Add the times to the JSON of the breakdown that they are of."""
        pairs = zip(breakdown["operators"], self.rows, strict=True)
        operators = [operator | {"times": times.as_json()} for operator, (_, _, times) in pairs]
        return {**breakdown, "die": self.die, "times": self.total.as_json(), "operators": operators}

    def print_under(self, title: str, explain: bool) -> None:
        print()
        print(printable(title + f", with the die {self.die}" * bool(self.die)))
        print_times(self.rows, "in all", self.total)
        for name, _, times in self.rows if explain else ():
            print(printable(f"{name}, empirical: {times.empirical.note}"))


def print_times(rows: list[Row], total_name: str, total: FourTimes) -> None:
    """Print the times and their total, and say why any simulated time is missing."""
    body = [[name, f"{count:,}", *_cells(times)] for name, count, times in rows]
    print_table(["operator", "runs", *METHODS, "die ÷ table"], [*body, [total_name, "", *_cells(total)]], "<>>>>>>")
    if any(each.is_partial for each in total):
        print("A total with ≥ leaves out the blank operators.")
    missing: dict[str, list[str]] = {}
    for name, _, times in rows:
        if times.simulated.latency_ms is None:
            missing.setdefault(times.simulated.note, []).append(name)
    for cause, names in missing.items():
        which = "" if len(names) == len(rows) else f" ({', '.join(dict.fromkeys(names))})"
        print(printable(f"Not simulated{which}: {cause}"))


def _cells(times: FourTimes) -> list[str]:
    return [*(each.describe() for each in times), f"{times.ratio:.2f}" if times.ratio else ""]

"""The results as Markdown tables."""

from collections.abc import Iterator, Sequence

from .contest import Outcome
from .programs import OURS
from .rows import BOBBIN, BOBBIN_1, GO, Goal


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def figure(values: Sequence[float], median: float) -> str:
    """The median, and half the range as a share of it."""
    return f"{number(median)} ±{(max(values) - min(values)) / 2 / median:.0%}" if median else number(median)


def table(title: str, header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    if not lines:
        return ""
    cells = [header, ["---"] * len(header), *lines]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells) + "\n"


def judge(outcome: Outcome, goal: Goal, unit: str) -> list[str]:
    """The cells for the goal, the ratio, and whether the goal is met."""
    value = outcome.median(goal.entrant, unit)
    if not goal.peers:
        return [f"≤ {goal.bound:,}", "", "yes" if value <= goal.bound else "no"]

    wanted = f"≤ {goal.bound} × {goal.peers[0].name if len(goal.peers) == 1 else 'best'}"
    present = [peer for peer in goal.peers if peer in outcome.samples]
    if not present:
        return [wanted, "", "unknown"]
    best = min(present, key=lambda peer: outcome.median(peer, unit))
    ratio = value / outcome.median(best, unit)
    # A peer that did not run might have been the best: it can undo a yes, but not a no.
    met = "no" if ratio > goal.bound else "yes" if len(present) == len(goal.peers) else "yes, of those run"
    return [wanted, f"{ratio:.2f} × {best.name}", met]


def result_lines(outcome: Outcome) -> Iterator[list[str]]:
    """A line for each unit and each of bobbin's entrants, with the peers' figures on the first."""
    ours = [entrant for entrant in outcome.samples if entrant.program in OURS]
    for unit in outcome.units():
        figures = {each: figure(outcome.values(each, unit), outcome.median(each, unit)) for each in outcome.samples}
        peers = "; ".join(f"{peer.name} {text}" for peer, text in figures.items() if peer not in ours)
        goals = {goal.entrant: goal for goal in outcome.row.goals if (goal.unit or outcome.units()[0]) == unit}
        if not ours:
            yield [f"`{outcome.row.workload}`", unit, "", peers, "", "", "", ""]
        for entrant in ours:
            name = f"`{outcome.row.workload}`{entrant.name.removeprefix('bobbin')}"
            go = outcome.median(GO, unit) if GO in outcome.samples and entrant == BOBBIN else 0
            against_go = f"{outcome.median(entrant, unit) / go:.2f}" if go else ""
            verdict = judge(outcome, goals[entrant], unit) if entrant in goals else ["", "", ""]
            yield [name, unit, figures[entrant], peers if entrant == ours[0] else "", against_go, *verdict]


def results_table(outcomes: Sequence[Outcome]) -> str:
    return table("Medians, ± half the range",
                 ["Workload", "Unit", "bobbin", "Peers", "× Go", "Goal", "Ratio", "Met"],
                 [line for outcome in outcomes for line in result_lines(outcome)])


def threads_table(outcomes: Sequence[Outcome]) -> str:
    sizes = sorted({outcome.row.threads for outcome in outcomes if outcome.row.threads})
    series: dict[tuple[str, str, str], dict[int, str]] = {}
    for outcome in outcomes:
        if outcome.row.threads:
            for entrant in outcome.samples:
                unit = outcome.units()[0]
                key = (f"`{outcome.row.workload.rpartition('_')[0]}`", unit, entrant.name)
                series.setdefault(key, {})[outcome.row.threads] = number(outcome.median(entrant, unit))
    return table("Growth with the number of threads",
                 ["Workload", "Unit", "Runtime", *(f"{size:,}" for size in sizes)],
                 [[*key, *(cells.get(size, "") for size in sizes)] for key, cells in series.items() if len(cells) > 1])


def carriers_table(outcomes: Sequence[Outcome]) -> str:
    lines = []
    for outcome in outcomes:
        if BOBBIN in outcome.samples and BOBBIN_1 in outcome.samples:
            unit = outcome.units()[0]
            one, two = outcome.median(BOBBIN_1, unit), outcome.median(BOBBIN, unit)
            lines.append([f"`{outcome.row.workload}`", unit, number(one), number(two), f"{one / two:.2f}"])
    return table("Growth with the number of carriers", ["Workload", "Unit", "One", "Two", "Speed-up"], lines)

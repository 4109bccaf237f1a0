"""The results as Markdown tables."""

from collections.abc import Iterator, Sequence

from .goals import GoalResult, goal_results
from .programs import OURS, Candidate
from .rows import BOBBIN, BOBBIN_1, GO, GROUPS, Group
from .runner import Outcome


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def figure(outcome: Outcome, candidate: Candidate, unit: str) -> str:
    """The median, and half the range as a share of it."""
    values, median = outcome.values(candidate, unit), outcome.median(candidate, unit)
    shown = number(median)
    return shown if shown == number(0) else f"{shown} ±{(max(values) - min(values)) / 2 / median:.0%}"


def table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    cells = [header, ["---"] * len(header), *lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells) + "\n" if lines else ""


def section(title: str, *tables: str) -> str:
    return f"## {title}\n\n{''.join(tables)}" if any(tables) else ""


def line_name(outcome: Outcome, candidate: Candidate) -> str:
    return f"`{outcome.row.workload}`{candidate.name.removeprefix('bobbin')}"


def lines_beside_peers(outcome: Outcome) -> Iterator[list[str]]:
    """A line for each unit and each of bobbin's candidates, with the peers' figures on the first."""
    ours = [candidate for candidate in outcome.samples if candidate.program in OURS]
    for unit in outcome.units():
        peers = "; ".join(f"{peer.name} {figure(outcome, peer, unit)}" for peer in outcome.samples if peer not in ours)
        if not ours:
            yield [f"`{outcome.row.workload}`", unit, "", peers]
        for candidate in ours:
            yield [line_name(outcome, candidate), unit, figure(outcome, candidate, unit), peers]
            peers = ""


def tables_by_candidate(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A column for each candidate, and so a table for each set of candidates."""
    tables: dict[tuple[Candidate, ...], list[list[str]]] = {}
    for outcome in outcomes:
        candidates = tuple(outcome.row.candidates)
        for unit in outcome.units():
            cells = [figure(outcome, each, unit) if each in outcome.samples else "" for each in candidates]
            tables.setdefault(candidates, []).append([f"`{outcome.row.workload}`", unit, *cells])
    for candidates, lines in tables.items():
        yield table(["Workload", "Unit", *(candidate.name.removeprefix("bobbin, ") for candidate in candidates)], lines)


def group_section(group: Group, outcomes: Sequence[Outcome]) -> str:
    own = [outcome for outcome in outcomes if outcome.row in group.rows]
    if group.has_column_per_candidate:
        return section(group.title, *tables_by_candidate(own))
    lines = [line for outcome in own for line in lines_beside_peers(outcome)]
    return section(group.title, table(["Workload", "Unit", "bobbin", "Peers"], lines))


def goal_line(result: GoalResult) -> list[str]:
    goal, best = result.goal, result.best_peer
    wanted = f"≤ {goal.bound:,}"
    if goal.peers:
        wanted += f" × {goal.peers[0].name if len(goal.peers) == 1 else 'best'}"
    measured = f"{result.ratio_to(best):.2f} × {best.name}" if best else "" if goal.peers else number(result.value)
    against_go = f"{result.ratio_to(GO):.2f}" if GO in result.outcome.samples else ""
    return [line_name(result.outcome, goal.candidate), result.unit, wanted, measured, result.met, against_go]


def goals_table(outcomes: Sequence[Outcome]) -> str:
    return table(["Workload", "Unit", "Goal", "Measured", "Met", "× Go"], [*map(goal_line, goal_results(outcomes))])


def threads_table(outcomes: Sequence[Outcome]) -> str:
    sizes = sorted({outcome.row.threads for outcome in outcomes if outcome.row.threads})
    series: dict[tuple[str, str, str], dict[int, str]] = {}
    for outcome in outcomes:
        if outcome.row.threads:
            for candidate in outcome.samples:
                unit = outcome.units()[0]
                key = (f"`{outcome.row.workload.rpartition('_')[0]}`", unit, candidate.name)
                series.setdefault(key, {})[outcome.row.threads] = number(outcome.median(candidate, unit))
    return table(["Workload", "Unit", "Runtime", *(f"{size:,}" for size in sizes)],
                 [[*key, *(cells.get(size, "") for size in sizes)] for key, cells in series.items() if len(cells) > 1])


def carriers_table(outcomes: Sequence[Outcome]) -> str:
    lines = []
    for outcome in outcomes:
        if BOBBIN in outcome.samples and BOBBIN_1 in outcome.samples:
            unit = outcome.units()[0]
            one, two = outcome.median(BOBBIN_1, unit), outcome.median(BOBBIN, unit)
            lines.append([f"`{outcome.row.workload}`", unit, number(one), number(two), f"{one / two:.2f}"])
    return table(["Workload", "Unit", "One", "Two", "Speed-up"], lines)


def durations_table(outcomes: Sequence[Outcome]) -> str:
    seconds = {group.name: sum(each.seconds for each in outcomes if each.row in group.rows) for group in GROUPS}
    return table(["Group", "Seconds"], [[f"`{name}`", f"{spent:.0f}"] for name, spent in seconds.items() if spent])


def render(outcomes: Sequence[Outcome]) -> str:
    notes = dict.fromkeys(line for outcome in outcomes for line in outcome.notes.lines)
    return "".join([
        *(group_section(group, outcomes) for group in GROUPS),
        section("Goals", goals_table(outcomes)),
        section("By the number of threads", threads_table(outcomes)),
        section("By the number of carriers", carriers_table(outcomes)),
        section("Time taken to measure", durations_table(outcomes)),
        *(f"- {line}\n" for line in notes),
    ])

"""The results as Markdown tables."""

from collections.abc import Iterator, Sequence

from .contest import Outcome
from .goals import Verdict, verdicts
from .programs import OURS, Entrant
from .rows import BOBBIN, BOBBIN_1, GO, GROUPS, Group


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def figure(outcome: Outcome, entrant: Entrant, unit: str) -> str:
    """The median, and half the range as a share of it."""
    values, median = outcome.values(entrant, unit), outcome.median(entrant, unit)
    shown = number(median)
    return shown if shown == number(0) else f"{shown} ±{(max(values) - min(values)) / 2 / median:.0%}"


def table(header: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    cells = [header, ["---"] * len(header), *lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells) + "\n" if lines else ""


def section(title: str, *tables: str) -> str:
    return f"## {title}\n\n{''.join(tables)}" if any(tables) else ""


def line_name(outcome: Outcome, entrant: Entrant) -> str:
    return f"`{outcome.row.workload}`{entrant.name.removeprefix('bobbin')}"


def lines_beside_peers(outcome: Outcome) -> Iterator[list[str]]:
    """A line for each unit and each of bobbin's entrants, with the peers' figures on the first."""
    ours = [entrant for entrant in outcome.samples if entrant.program in OURS]
    for unit in outcome.units():
        peers = "; ".join(f"{peer.name} {figure(outcome, peer, unit)}" for peer in outcome.samples if peer not in ours)
        if not ours:
            yield [f"`{outcome.row.workload}`", unit, "", peers]
        for entrant in ours:
            yield [line_name(outcome, entrant), unit, figure(outcome, entrant, unit), peers]
            peers = ""


def tables_by_entrant(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A column for each entrant, and so a table for each set of entrants."""
    tables: dict[tuple[Entrant, ...], list[list[str]]] = {}
    for outcome in outcomes:
        entrants = tuple(outcome.row.entrants)
        for unit in outcome.units():
            cells = [figure(outcome, entrant, unit) if entrant in outcome.samples else "" for entrant in entrants]
            tables.setdefault(entrants, []).append([f"`{outcome.row.workload}`", unit, *cells])
    for entrants, lines in tables.items():
        yield table(["Workload", "Unit", *(entrant.name.removeprefix("bobbin, ") for entrant in entrants)], lines)


def group_section(group: Group, outcomes: Sequence[Outcome]) -> str:
    own = [outcome for outcome in outcomes if outcome.row in group.rows]
    if group.has_column_per_entrant:
        return section(group.title, *tables_by_entrant(own))
    lines = [line for outcome in own for line in lines_beside_peers(outcome)]
    return section(group.title, table(["Workload", "Unit", "bobbin", "Peers"], lines))


def goal_line(verdict: Verdict) -> list[str]:
    goal, best = verdict.goal, verdict.best_peer
    wanted = f"≤ {goal.bound:,}"
    if goal.peers:
        wanted += f" × {goal.peers[0].name if len(goal.peers) == 1 else 'best'}"
    measured = f"{verdict.ratio_to(best):.2f} × {best.name}" if best else "" if goal.peers else number(verdict.value)
    against_go = f"{verdict.ratio_to(GO):.2f}" if GO in verdict.outcome.samples else ""
    return [line_name(verdict.outcome, goal.entrant), verdict.unit, wanted, measured, verdict.met, against_go]


def goals_table(outcomes: Sequence[Outcome]) -> str:
    return table(["Workload", "Unit", "Goal", "Measured", "Met", "× Go"], [*map(goal_line, verdicts(outcomes))])


def threads_table(outcomes: Sequence[Outcome]) -> str:
    sizes = sorted({outcome.row.threads for outcome in outcomes if outcome.row.threads})
    series: dict[tuple[str, str, str], dict[int, str]] = {}
    for outcome in outcomes:
        if outcome.row.threads:
            for entrant in outcome.samples:
                unit = outcome.units()[0]
                key = (f"`{outcome.row.workload.rpartition('_')[0]}`", unit, entrant.name)
                series.setdefault(key, {})[outcome.row.threads] = number(outcome.median(entrant, unit))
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


def whole(outcomes: Sequence[Outcome]) -> str:
    notes = dict.fromkeys(line for outcome in outcomes for line in outcome.notes.lines)
    return "".join([
        *(group_section(group, outcomes) for group in GROUPS),
        section("Goals", goals_table(outcomes)),
        section("By the number of threads", threads_table(outcomes)),
        section("By the number of carriers", carriers_table(outcomes)),
        section("Time taken to measure", durations_table(outcomes)),
        *(f"- {line}\n" for line in notes),
    ])

"""Saves and loads outcomes, so that a full run can be made in pieces."""

import json
from collections.abc import Iterable
from pathlib import Path

from .rows import ROWS
from .runner import Notes, Outcome


def save(outcomes: Iterable[Outcome], path: Path) -> None:
    saved = {outcome.row.key: {"samples": {candidate.name: samples for candidate, samples in outcome.samples.items()},
                               "notes": outcome.notes.lines, "failed": outcome.notes.failed, "seconds": outcome.seconds}
             for outcome in outcomes}
    path.write_text(json.dumps(saved, indent=1) + "\n")


def load(path: Path) -> list[Outcome]:
    """Raises OSError or ValueError."""
    rows = {row.key: row for row in ROWS}
    outcomes = []
    try:
        for key, saved in json.loads(path.read_text()).items():
            candidates = {candidate.name: candidate for candidate in rows[key].candidates}
            samples = {candidates[name]: taken for name, taken in saved["samples"].items()}
            outcomes.append(Outcome(rows[key], samples, Notes(saved["notes"], saved["failed"]), saved["seconds"]))
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(f"it was not saved by this version of scripts/bench ({error})") from error
    return outcomes


def combine(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """The last outcome of each row, in the rows' order. Two are never merged: ratios hold only within a run."""
    last = {outcome.row.key: outcome for outcome in outcomes}
    return [last[row.key] for row in ROWS if row.key in last]

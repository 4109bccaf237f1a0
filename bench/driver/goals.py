"""Compares outcomes with their rows' goals."""

from collections.abc import Iterable
from dataclasses import dataclass

from .programs import Candidate
from .rows import Goal
from .runner import Outcome


@dataclass(frozen=True)
class GoalResult:
    outcome: Outcome
    goal: Goal

    @property
    def unit(self) -> str:
        return self.goal.unit or self.outcome.units()[0]

    @property
    def value(self) -> float:
        return self.outcome.median(self.goal.candidate, self.unit)

    @property
    def best_peer(self) -> Candidate | None:
        """The best of the goal's peers that ran."""
        present = [peer for peer in self.goal.peers if peer in self.outcome.samples]
        return min(present, key=lambda peer: self.outcome.median(peer, self.unit)) if present else None

    def ratio_to(self, peer: Candidate) -> float:
        return self.value / self.outcome.median(peer, self.unit)

    @property
    def met(self) -> str:
        if not self.goal.peers:
            return "yes" if self.value <= self.goal.bound else "no"
        if not self.best_peer:
            return "unknown"
        if self.ratio_to(self.best_peer) > self.goal.bound:
            return "no"
        # A peer that did not run might have been the best: it can undo a yes, but not a no.
        return "yes" if all(peer in self.outcome.samples for peer in self.goal.peers) else "yes, of those run"


def goal_results(outcomes: Iterable[Outcome]) -> list[GoalResult]:
    return [GoalResult(outcome, goal) for outcome in outcomes for goal in outcome.row.goals
            if goal.candidate in outcome.samples]

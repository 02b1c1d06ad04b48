"""The explainer that users get, whose explanations draw themselves."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protox_lib.explain.evidence import Explanation
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.viz.explanation import explanation_html


@dataclass(frozen=True, eq=False, repr=False)
class ShownExplanation(Explanation):
    """An explanation that draws itself in a notebook, and prints as its sum elsewhere."""

    explainer: PrototypePolicy

    def _repr_html_(self) -> str:
        return explanation_html(self.explainer, self).html

    def save(self, path: str | Path) -> None:
        """Write its picture as a PNG, PDF or GIF file, as the path's ending says."""
        explanation_html(self.explainer, self).save(path)

    def __repr__(self) -> str:
        lines = self._vote_lines() if self.by_vote else self._sum_lines()
        if self.unfamiliar:
            lines.append(f"No {self.explainer.noun} is close to this state.")
        return "\n".join(lines)

    def _sum_lines(self) -> list[str]:
        lines = [f"Evidence for {self.explainer.action_names[self.action]}: {self.logit:.3f}"]
        lines += [
            f"  prototype {term.prototype}: similarity {term.similarity:.3f} × "
            f"weight {term.weight:.3f} = {term.evidence:.3f}"
            for term in self.terms
        ]
        return [*lines, f"  all other prototypes: {self.remainder:.3f}"]

    def _vote_lines(self) -> list[str]:
        names, actions = self.explainer.action_names, self.explainer.prototype_actions
        lines = [f"Vote for {names[self.action]}: {self.logit:.0%}" + ", split" * self.split]
        for k, share in self.ballots.items():
            part = f"{share:.0%} of the vote" if share else "the nearest with something else"
            near = f"similarity {self.similarities[k]:.3f}"
            lines.append(f"  precedent {k}, {names[actions[k]]}: {near}, {part}")
        return lines


class Explainer(PrototypePolicy):
    """A trained explainer: ``predict`` gives actions, and ``explain`` says why."""

    def explain(
        self,
        state: np.ndarray,
        *,
        picture: np.ndarray | None = None,
        action: int | str | None = None,
        top: int = 3,
    ) -> ShownExplanation:
        found = super().explain(state, picture=picture, action=action, top=top)
        return ShownExplanation(**vars(found), explainer=self)

    explain.__doc__ = PrototypePolicy.explain.__doc__

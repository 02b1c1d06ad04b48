"""Live widgets. Each redraws a still from ``viz.what_if``, which is what a static page gets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, get_args

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.explain.evidence import Explanation
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.importance import Fill, Target, top_pixels
from protox_lib.explain.what_if import box
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.extras import missing_extra
from protox_lib.viz.html import Html, render
from protox_lib.viz.what_if import contrast_html, preview_map, what_if_html

try:
    import ipywidgets as ui
    from IPython.display import display
except ImportError as error:
    raise missing_extra("book", "A live widget") from error

Loader = Callable[[str], tuple[PrototypePolicy, Demonstrations]]
NOTHING, BOX, LIT = "nothing", "the box", "what the map lights up"
VIEW = "application/vnd.jupyter.widget-view+json"
OFFERED = {"precedent": 10, "prototype": 500}  # in a dropdown


class DecisionWidget:
    """Choose a game and a step. A subclass adds controls, and draws an answer about that decision.

    Controls are attributes, so code can set them too: ``widget.step.value = 40``.

    Args:
        load: Gives the explainer and the demonstrations for a name. It is asked once for each,
            when that name is first chosen.
        games: The names to offer, the first shown first.
        step: The step to start at.
    """

    def __init__(self, load: Loader, games: Sequence[str], *, step: int = 0) -> None:
        if isinstance(games, str) or not len(games):
            raise ProtoxError(f"The games are {games!r}. Give a list of names, such as ['pong'].")
        self._load, self._busy, self._game = cache(load), False, games[0]
        self.explainer, self.demos = self._load(self._game)
        if not isinstance(step, int | np.integer) or not 0 <= step < len(self.demos):
            raise ProtoxError(f"There is no step {step!r}. Choose from 0 to {len(self.demos) - 1}.")

        self.game = ui.Dropdown(description="Game", options=list(games))
        # A new episode needs a replay, so the slider reports only where it is let go.
        self.step = ui.IntSlider(
            step, max=len(self.demos) - 1, description="Step", continuous_update=False
        )
        self.status, self.output = ui.Label(), ui.HTML()
        controls = [self.game, self.step, *self._controls()]
        wrapping = ui.Box(controls, layout={"flex_flow": "row wrap"})
        self.box = ui.VBox([wrapping, self.status, self.output])
        for control in controls:
            control.layout.max_width = "98%"
            control.observe(self._on_change, "value")
        self._update(new_game=True, new_state=True)

    def _controls(self) -> list[ui.Widget]:
        """Make the subclass's own controls."""
        raise NotImplementedError

    def _reset(self, *, new_game: bool) -> None:
        """Fit those controls to a new state."""
        raise NotImplementedError

    def _draw(self) -> Html:
        """The answer for the controls' present values."""
        raise NotImplementedError

    def _on_change(self, change: dict[str, Any]) -> None:
        if self._busy:
            return
        try:
            new_game = self.game.value != self._game
            self._update(new_game=new_game, new_state=new_game or change["owner"] is self.step)
        except ProtoxError as error:  # JupyterLab would hide it in its log console
            with self._quietly():
                self.game.value = self._game
            self.status.value = str(error)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Set controls without a redraw for each."""
        self._busy = True
        try:
            yield
        finally:
            self._busy = False

    def _update(self, *, new_game: bool, new_state: bool) -> None:
        with self._quietly():
            if new_state:
                self.status.value = "Loading…"
                explainer, demos = self._load(self.game.value)
                step = min(self.step.value, len(demos) - 1)
                self.explanation: Explanation = explainer.explain(
                    demos.states[step], picture=demos.picture(step)
                )
                # Only now that nothing has failed does the widget leave its old game.
                self.explainer, self.demos, self._game = explainer, demos, self.game.value
                self.step.max = len(demos) - 1
                self._reset(new_game=new_game)
            self.output.value = self._draw().html
        demos, step = self.demos, self.step.value
        self.status.value = (
            f"Step {step}, at time {demos.times[step]} of episode {demos.episode_ids[step]}: "
            f"the expert chose {demos.action_names[demos.actions[step]]}"
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """A notebook takes the live view from this bundle, and a static page takes the HTML."""
        still = render("still", caption=self.status.value, answer=Html(self.output.value))
        # Spelt out, because the widgets of ipywidgets 7, which Colab has, give no bundle.
        live = {"version_major": 2, "version_minor": 0, "model_id": self.box.model_id}
        return {VIEW: live, "text/html": still.html, "text/plain": f"<{type(self).__name__}>"}

    def _ipython_display_(self) -> None:
        """Two outputs, since a saved notebook keeps a still but cannot keep a live view."""
        bundle, mark = self._repr_mimebundle_(), f"px-live-{self.box.model_id}"
        self.box.add_class(mark)
        display(bundle | {"text/html": "<span></span>"}, raw=True)
        display(render("stand_in", mark=mark, still=Html(bundle["text/html"])))


class WhatIfWidget(DecisionWidget):
    """Hide part of a state or remove prototypes, and watch the evidence change."""

    def _controls(self) -> list[ui.Widget]:
        self.removed: set[int] = set()
        self._previews = lru_cache(maxsize=64)(self._make_previews)
        self.prototype = ui.Dropdown(description="Prototype")
        self.fill = ui.Dropdown(description="Fill", options=["background", "black"])
        self.hide = ui.Dropdown(description="Hide", options=[NOTHING, BOX, LIT])
        self.rows, self.columns = (
            ui.IntRangeSlider(description=name, continuous_update=False)
            for name in ("Rows", "Columns")
        )
        self.remove = ui.Checkbox(description="Remove this prototype")
        self.restore = ui.Button(description="Put all back")
        self.restore.on_click(self._restore)
        sides = [self.rows, self.columns]
        return [self.hide, self.fill, *sides, self.prototype, self.remove, self.restore]

    def _reset(self, *, new_game: bool) -> None:
        explainer = self.explainer
        if new_game:
            self.removed.clear()
            size = explainer.view.size
            for side in self.rows, self.columns:
                side.max, side.value = size, (size // 3, size - size // 3)
        self.prototype.description = explainer.noun.capitalize()
        self.remove.description = f"Remove this {explainer.noun}"
        self._offer(int(self.explanation.ranking[0]))

    def _offer(self, chosen: int) -> None:
        """The first of the ranking. Each one that is removed lets the next one in."""
        explainer, ranking = self.explainer, self.explanation.ranking.tolist()
        count = OFFERED[explainer.noun] + len(self.removed)
        names, actions = explainer.action_names, explainer.prototype_actions
        offered = dict.fromkeys([*ranking[:count], chosen])
        self.prototype.options = [(f"{k}: {names[actions[k]]}", k) for k in offered]
        self.prototype.value = chosen

    def _on_change(self, change: dict[str, Any]) -> None:
        if self._busy:
            return
        if change["owner"] is self.remove:
            self.removed ^= {self.prototype.value}
        elif change["owner"] in (self.rows, self.columns):
            with self._quietly():
                self.hide.value = BOX
        super()._on_change(change)

    def _restore(self, button: ui.Button) -> None:
        self.removed.clear()
        self._on_change({"owner": button})

    def _make_previews(self, game: str, step: int, k: int, fill: Fill) -> dict[Target, np.ndarray]:
        explainer, demos = self._load(game)
        return {t: preview_map(explainer, demos.states[step], k, fill, t) for t in get_args(Target)}

    def _draw(self) -> Html:
        prototype, fill = self.prototype.value, self.fill.value
        self._offer(prototype)
        self.remove.value, self.restore.disabled = prototype in self.removed, not self.removed
        previews = self._previews(self._game, self.step.value, prototype, fill)
        inside = box(self.explainer.view.size, self.rows.value, self.columns.value)
        masks = {NOTHING: np.zeros_like(inside), BOX: inside, LIT: top_pixels(previews["input"])}
        return what_if_html(
            self.explainer,
            self.explanation,
            prototype=prototype,
            previews=previews,
            mask=masks[self.hide.value],
            fill=fill,
            removed=self.removed,
        )


class WhyNotWidget(DecisionWidget):
    """Ask why one action and not another. A new state starts with the choice and the runner-up."""

    def _controls(self) -> list[ui.Widget]:
        self.action, self.rival = ui.Dropdown(description="Why"), ui.Dropdown(description="and not")
        return [self.action, self.rival]

    def _reset(self, *, new_game: bool) -> None:
        ranking = np.argsort(-self.explanation.logits, kind="stable")[:2].tolist()
        for control, action in (self.action, ranking[0]), (self.rival, ranking[-1]):
            control.options = [(name, at) for at, name in enumerate(self.explainer.action_names)]
            control.value = action

    def _draw(self) -> Html:
        asked = replace(self.explanation, action=self.action.value)
        return contrast_html(self.explainer, asked, self.rival.value)

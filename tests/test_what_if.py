"""Interventions on one decision, against the network itself and against brute force."""

import importlib
import itertools
import re
import sys
from dataclasses import replace

import ipywidgets
import numpy as np
import pytest
import torch
from toy import toy_demos

from protox_lib.explain.importance import importance_map, top_pixels
from protox_lib.explain.what_if import box, contrast, fewest_removals, hide, without
from protox_lib.protox.model import PrototypeHead, ProtoX
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.html import number
from protox_lib.viz.what_if import contrast_html
from protox_lib.viz.widgets import WhatIfWidget, WhyNotWidget


@pytest.fixture(scope="module")
def state(toy_splits):
    return toy_splits.test.states[9]


@pytest.fixture(scope="module")
def explanation(toy_explainer, state):
    return toy_explainer.explain(state)


def keeping(explainer, kept):
    """An explainer that really has only some of the prototypes."""
    head = explainer.model.head.select(torch.tensor(kept))
    model = ProtoX(explainer.model.encoder, head)
    return replace(explainer, model=model, prototype_states=explainer.prototype_states[kept])


def lacking(explainer, removed):
    everyone = range(len(explainer.prototype_states))
    return keeping(explainer, [k for k in everyone if k not in removed])


@pytest.fixture
def load(toy_explainer, toy_splits):
    def load_game(game):
        if game == "toy":
            return toy_explainer, toy_splits.test
        if game == "small":
            return keeping(toy_explainer, [0, 1]), toy_demos(1, 5, seed=1)
        raise ProtoxError(f"{game} needs an emulator.")

    return load_game


def numbers_in(html, part):
    """The figures in one ``data-part`` of a piece, up to the next title."""
    text = html.split(f'data-part="{part}"')[1].split("px-title")[0]
    return [float(x.replace("−", "-")) for x in re.findall(r">(−?\d+\.\d{3})<", text)]


def shows_logits(widget, explainer, state):
    logits = explainer.scores(state[None])[0]
    shown = numbers_in(widget.output.value, "bars")
    return sorted(shown) == pytest.approx(sorted(logits), abs=6e-4)


@pytest.mark.parametrize(("action", "rival"), list(itertools.permutations(range(3), 2)))
def test_contrastive_terms_add_up_to_the_lead(toy_explainer, state, action, rival):
    explanation = toy_explainer.explain(state, action=action)
    found, logits = contrast(explanation, rival), toy_explainer.scores(state[None])[0]
    assert found.lead == pytest.approx(logits[action] - logits[rival], abs=1e-12)
    # A term is what the lead loses without its prototype.
    first = found.terms[0]
    fewer = lacking(toy_explainer, [first.prototype]).scores(state[None])[0]
    assert found.lead - first.evidence == pytest.approx(fewer[action] - fewer[rival])
    assert first.evidence == max(term.evidence for term in found.terms)

    *lines, total = numbers_in(contrast_html(toy_explainer, explanation, rival).html, "sum")
    assert total == round(found.lead, 3) == pytest.approx(sum(lines), abs=0.003)


def test_removing_prototypes_is_a_model_without_them(toy_explainer, state, explanation):
    expected = lacking(toy_explainer, [0, 3]).scores(state[None])[0]
    np.testing.assert_allclose(without(explanation, [0, 3]).logits, expected)
    assert (explanation.weights == toy_explainer.weights).all()


def head_with(weights):
    actions, count = weights.shape
    head = PrototypeHead(torch.zeros(count, 1), torch.zeros(count).long(), actions, 1.0)
    head.weights.data = torch.tensor(weights)
    return head


@pytest.mark.parametrize("seed", range(6))
def test_no_smaller_set_of_removals_changes_the_choice(explanation, seed):
    generator = np.random.default_rng(seed)
    weights, similarities = generator.normal(size=(3, 8)), generator.random(8)
    weights[0] += 0.8
    votes = weights * similarities
    choice = int(votes.sum(axis=1).argmax())
    case = replace(explanation, head=head_with(weights), similarities=similarities, action=choice)

    def overturns(removed):
        logits = np.delete(votes, removed, axis=1).sum(axis=1)
        return logits.max() > logits[choice]

    sets = [list(s) for size in range(1, 9) for s in itertools.combinations(range(8), size)]
    found = fewest_removals(case)
    assert overturns(found) and len(found) == len(next(filter(overturns, sets)))


def test_a_unanimous_choice_cannot_be_overturned(explanation):
    weights = np.array([[2.0, 1.0], [1.0, 0.0]])
    case = replace(explanation, head=head_with(weights), similarities=np.ones(2), action=0)
    assert fewest_removals(case) is None
    assert fewest_removals(replace(case, action=1)) == []


@pytest.mark.parametrize(("fill", "value"), [("black", 0), ("background", 40)])
def test_hiding_fills_the_box_in_every_frame(toy_explainer, fill, value):
    state = np.full((4, 32, 32), 200, np.uint8)
    expected = state.copy()
    expected[:, 0:5, 20:32] = value
    hidden = hide(toy_explainer, state, box(32, (-3, 5), (20, 99)), fill)
    assert hidden.dtype == np.uint8 and (hidden == expected).all() and (state == 200).all()


def test_bad_arguments_are_explained(toy_explainer, state, explanation, load):
    for call, message in (
        (lambda: contrast(explanation, 3), "no action 3.*0 to 2"),
        (lambda: contrast(explanation, "SIDEWAYS"), "no action 'SIDEWAYS'.*HIGH"),
        (lambda: without(explanation, [-1]), "no prototype -1"),
        (lambda: hide(toy_explainer, state, np.ones((84, 84), bool)), r"\(32, 32\)"),
        (lambda: hide(toy_explainer, state, np.ones((32, 32), bool), "grey"), "no fill"),
        (lambda: WhatIfWidget(load, "toy"), "list of names"),
        (lambda: WhyNotWidget(load, ["small"], step=5), "0 to 4"),
    ):
        with pytest.raises(ProtoxError, match=message):
            call()


def test_the_widget_hides_what_its_controls_say(toy_explainer, state, load):
    widget = WhatIfWidget(load, ["toy"], step=9)
    assert shows_logits(widget, toy_explainer, state) and "coarse preview" in widget.output.value

    widget.rows.value, widget.columns.value, widget.fill.value = (2, 30), (0, 9), "black"
    hidden = state.copy()
    hidden[:, 2:30, 0:9] = 0
    assert shows_logits(widget, toy_explainer, hidden)
    assert not shows_logits(widget, toy_explainer, state)
    *lines, total = np.reshape(numbers_in(widget.output.value, "sum"), (-1, 2))
    assert np.sum(lines, axis=0) == pytest.approx(total, abs=0.004)

    widget.prototype.value, widget.hide.value = 2, "what the map lights up"
    heat = importance_map(toy_explainer, state, 2, window=5, stride=2, target="input")
    assert shows_logits(widget, toy_explainer, state * ~top_pixels(heat))


def test_removals_add_up_and_last_until_put_back(toy_explainer, toy_splits, load):
    widget, states = WhatIfWidget(load, ["toy"], step=9), toy_splits.test.states
    assert widget.prototype.value == toy_explainer.explain(states[9]).terms[0].prototype
    for prototype in 1, 4:
        widget.prototype.value = prototype
        widget.remove.value = True
    widget.step.value = 20
    assert shows_logits(widget, lacking(toy_explainer, [1, 4]), states[20])
    widget.prototype.value = 1
    widget.remove.value = False
    assert shows_logits(widget, lacking(toy_explainer, [4]), states[20])
    widget.restore.click()
    assert shows_logits(widget, toy_explainer, states[20])


def test_of_many_precedents_only_the_nearest_are_offered(toy_precedents, toy_splits, state):
    def load(game):
        return toy_precedents, toy_splits.test

    def offered():
        return [number for _, number in widget.prototype.options]

    nearest = np.argsort(-toy_precedents.similarities(state[None])[0], kind="stable").tolist()
    widget = WhatIfWidget(load, ["toy"], step=9)
    assert len(nearest) > 100 and offered() == nearest[:10]
    assert widget.remove.description == "Remove this precedent"
    for precedent in nearest[:11]:
        widget.prototype.value = precedent
        widget.remove.value = True
    assert offered() == nearest[:21]
    assert shows_logits(widget, toy_precedents.without(nearest[:11]), state)
    widget.restore.click()
    assert offered() == nearest[:11] and shows_logits(widget, toy_precedents, state)

    second, first = np.sort(toy_precedents.scores(state[None])[0])[-2:]
    answer = WhyNotWidget(load, ["toy"], step=9).output.value
    assert f"It leads by {number(first - second)}" in answer


def test_another_game_starts_afresh_and_one_that_fails_says_why(load):
    widget = WhatIfWidget(load, ["toy", "small", "mario"], step=9)
    widget.prototype.value = 4
    widget.remove.value = True
    widget.game.value = "small"
    explainer, demos = load("small")
    assert (widget.step.value, len(widget.prototype.options), widget.removed) == (4, 2, set())
    assert shows_logits(widget, explainer, demos.states[4])

    widget.game.value = "mario"
    assert (widget.status.value, widget.game.value) == ("mario needs an emulator.", "small")
    widget.step.value = 1
    assert shows_logits(widget, explainer, demos.states[1])


def test_the_why_not_widget_compares_any_two_actions(toy_explainer, state, load):
    widget, logits = WhyNotWidget(load, ["toy"], step=9), toy_explainer.scores(state[None])[0]
    last, second, first = logits.argsort().tolist()
    assert f"It leads by {number(logits[first] - logits[second])}" in widget.output.value
    widget.action.value = last
    assert f"it trails by {number(logits[second] - logits[last])}" in widget.output.value
    widget.rival.value = last
    assert "two different actions" in widget.output.value


@pytest.mark.parametrize("kind", [WhatIfWidget, WhyNotWidget])
def test_a_static_page_gets_a_still_with_no_controls(toy_explainer, toy_splits, kind):
    names = ("<script>", "<b>&", "<input>")
    explainer, demos = (replace(x, action_names=names) for x in (toy_explainer, toy_splits.test))
    widget = kind(lambda game: (explainer, demos), ["toy"])
    widget.step.value = 9
    bundle = widget._repr_mimebundle_()
    assert bundle["application/vnd.jupyter.widget-view+json"]["model_id"] == widget.box.model_id
    assert widget.output.value in bundle["text/html"] and "Step 9," in bundle["text/html"]
    assert not re.search("<(script|input|select|button)", bundle["text/html"])


def test_the_live_view_needs_no_method_that_ipywidgets_7_lacks(load, monkeypatch):
    widget = WhyNotWidget(load, ["toy"])
    monkeypatch.delattr(ipywidgets.Widget, "_repr_mimebundle_", raising=False)
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.box.model_id}
    assert widget._repr_mimebundle_()["application/vnd.jupyter.widget-view+json"] == view


def test_without_ipywidgets_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.delitem(sys.modules, "protox_lib.viz.widgets")
    with pytest.raises(ProtoxError, match="'book' extra.*pip install .*ipywidgets"):
        importlib.import_module("protox_lib.viz.widgets")

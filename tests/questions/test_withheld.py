"""Figures that an experiment cannot support are left out, and the rest are right."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from questions.signals import LEFT_LAMP, Signals

from protox_lib import ProtoxError
from protox_lib.demos import Protocol
from protox_lib.games import Game, Region
from protox_lib.questions import QuestionConfig, question, saliency
from protox_lib.questions.findings import summary
from protox_lib.viz import draw
from protox_lib.viz.answers_report import save_figures, write_answers

FEW = QuestionConfig(steps=120, episodes=2, games=1, moments=6, mapped=2)


class Lamps(Game):
    name, action_names = "lamps", ("DARK", "LIT")

    def reset(self, seed):
        self.env = Signals()
        self.env.reset(seed=seed)

    def step(self, action):
        return self.env.step(action)[1:3]

    def frame(self):
        return self.env.render()


@dataclass
class Watcher:
    """Keeps a stack of the left lamp, in a state that cannot be compared, and says the oldest."""

    depth: int = 1
    coin: np.random.Generator | None = None

    @property
    def view(self):
        return self

    def observe(self, game, state):
        stack = np.zeros(self.depth, int) if state is None else state[0].seen
        return np.array([Held(np.r_[stack[1:], game.frame()[5, 5, 0] > 100])])

    def scores(self, states):
        if self.coin:
            return self.coin.random((len(states), 2))
        return np.eye(2)[[state[0].seen[0] for state in states]]


@dataclass
class Held:
    seen: np.ndarray


def ask(agent, config=FEW, game=None, **options):
    return question(game or Lamps(), agent, Protocol("quiet"), config, **options)


def report(answers, folder):
    write_answers(folder / "report.html", answers, ["it"], "")
    save_figures(folder, answers)
    return (folder / "report.html").read_text()


def coin():
    return Watcher(coin=np.random.default_rng(0))


def test_an_agent_that_answers_at_random_gets_no_share_of_changed_decisions(tmp_path):
    answers = ask(coin(), replace(FEW, hidden_games=True), regions={"left": LEFT_LAMP})
    assert answers.wavering.value == pytest.approx(0.5, abs=0.15)
    assert not (answers.reliance or answers.memory or answers.by_age or answers.examples)
    assert answers.saliency is None and list(answers.hidden_games) == ["left"]
    assert 'class="px-bars"' not in report(answers, tmp_path)
    with pytest.raises(ProtoxError, match="Asked twice"):
        draw(answers)


@pytest.mark.parametrize("random", ["first", "second"])
def test_it_is_compared_with_no_other(random):
    first, second = (coin() if side == random else Watcher() for side in ("first", "second"))
    with pytest.raises(ProtoxError, match=f"the {random} agent changes"):
        ask(first, against=second, regions={"left": LEFT_LAMP})


def test_a_region_with_nothing_to_hide_has_no_figure(tmp_path):
    answers = ask(Watcher(), regions={"wall": (12, 0, 20, 8)})
    assert answers.reliance == {} and answers.never_hidden == ["wall"]
    assert "0.0%" not in " ".join(summary(answers)) and "wall" in report(answers, tmp_path)


def test_a_control_never_overlaps_its_region(tmp_path):
    answers = ask(Watcher(), regions={"half": (0, 0, 16, 32), "more": (0, 0, 17, 32)})
    half, more = answers.reliance.values()
    assert half.changed == more.changed and half.changed.value > 0.2
    assert half.control.value == 0 and more.control is None
    assert report(answers, tmp_path).count("<span>control</span>") == 1


def test_a_deep_stack_still_holds_what_was_hidden_long_ago():
    class Flash(Lamps):
        def frame(self):
            self.env.lit = [self.env.time == 3, False]
            return self.env.render()

    answers = ask(Watcher(depth=30), game=Flash(), regions={"left": LEFT_LAMP})
    assert answers.reliance["left"].changed.value == 1 / 60


def test_a_map_of_a_small_part_is_not_empty_and_one_off_the_screen_is_refused():
    answers = ask(Watcher(), replace(FEW, moments=20), regions={"left": LEFT_LAMP})
    lit = next(moment for moment in answers.moments if moment.action), answers.background
    assert saliency(*lit, window=8, within=Region(*LEFT_LAMP)).maps["action"][5, 5] == 1
    for wrong in {"within": Region(40, 0, 50, 8)}, {"frames": 0}:
        with pytest.raises(ProtoxError):
            saliency(*lit, **wrong)

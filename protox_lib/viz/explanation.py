"""The picture of one decision: this state looks like those, so it does what they did."""

from collections.abc import Sequence

from protox_lib.explain.evidence import Explanation
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.viz.html import MOST_ACTIONS, Html, render
from protox_lib.viz.pictures import prototype_with_trails, with_trails
from protox_lib.viz.sheets import Sheet

Names = tuple[str, ...]
Words = tuple[str, dict[int, list[str]]]  # a title, and the lines under each prototype's picture


def explanation_html(explainer: PrototypePolicy, explanation: Explanation) -> Html:
    """The input beside its top prototypes, and the sum that leads from them to an action."""
    html, words = WAYS[explainer.noun]

    def sheet() -> Sheet:
        title, captions = words(explainer, explanation, explainer.action_kind.spelt_out)
        own = with_trails(explanation.picture, explanation.state, explainer.view)
        pictures = [prototype_with_trails(explainer, k) for k in captions]
        title += f" No {explainer.noun} is close to this state." * explanation.unfamiliar
        return Sheet(title, [own, *pictures], ["This state", *map("\n".join, captions.values())])

    return html(explainer, explanation).saved_as(sheet)


def explanation_text(explainer: PrototypePolicy, explanation: Explanation) -> str:
    """The same for a terminal."""
    title, captions = WAYS[explainer.noun][1](explainer, explanation, explainer.action_names)
    lines = [title, *("  " + ", ".join(caption) for caption in captions.values())]
    return "\n".join(
        lines + [f"No {explainer.noun} is close to this state."] * explanation.unfamiliar
    )


def _captions(
    explainer: PrototypePolicy,
    explanation: Explanation,
    names: Sequence[str],
    parts: dict[int, str],
) -> dict[int, list[str]]:
    return {
        k: [
            f"{explainer.noun.capitalize()} {k}: {names[explainer.prototype_actions[k]]}",
            "episode {}, step {}".format(*explainer.prototype_sources[k]),
            f"similarity {explanation.similarities[k]:.3f}",
            part,
        ]
        for k, part in parts.items()
    }


def _sum_words(explainer: PrototypePolicy, explanation: Explanation, names: Names) -> Words:
    title = (
        f"Evidence for {names[explanation.action]}: {explanation.logit:.3f}, of which "
        f"{explanation.remainder:.3f} is from prototypes that are not shown."
    )
    parts = {t.prototype: f"× weight {t.weight:.3f} = {t.evidence:.3f}" for t in explanation.terms}
    return title, _captions(explainer, explanation, names, parts)


def _vote_words(
    explainer: PrototypePolicy, explanation: Explanation, names: Sequence[str]
) -> Words:
    title = f"Vote for {names[explanation.action]}: {explanation.logit:.0%}"
    parts = {
        k: f"{share:.0%} of the vote" if share else "the nearest with another action"
        for k, share in explanation.ballots.items()
    }
    return title + ", split" * explanation.split + ".", _captions(
        explainer, explanation, names, parts
    )


def _sum_html(explainer: PrototypePolicy, explanation: Explanation) -> Html:
    view, logits = explainer.view, explanation.logits
    shown = [term.prototype for term in explanation.terms]
    pictures = [prototype_with_trails(explainer, prototype) for prototype in shown]
    low, high = min(logits.min(), 0), max(logits.max(), 0)
    return render(
        "explanation",
        explanation=explanation,
        names=explainer.action_names,
        picture=with_trails(explanation.picture, explanation.state, view),
        cards=zip(explanation.terms, pictures, explainer.prototype_actions[shown], strict=True),
        others=len(explanation.similarities) - len(shown),
        ranking=[(action, logits[action]) for action in (-logits).argsort(kind="stable")][
            :MOST_ACTIONS
        ],
        low=low,
        span=(high - low) or 1,
    )


def _vote_html(explainer: PrototypePolicy, explanation: Explanation) -> Html:
    """The input beside the precedents that vote, and the nearest with another action."""
    cards = [
        {
            "number": k,
            "picture": prototype_with_trails(explainer, k),
            "action": explainer.prototype_actions[k],
            "source": explainer.prototype_sources[k],
            "similarity": explanation.similarities[k],
            "share": share,
        }
        for k, share in explanation.ballots.items()
    ]
    return render(
        "vote",
        explanation=explanation,
        chosen=int(explanation.logits.argmax()),
        names=explainer.action_kind.spelt_out,
        picture=with_trails(explanation.picture, explanation.state, explainer.view),
        cards=cards,
    )


WAYS = {"prototype": (_sum_html, _sum_words), "precedent": (_vote_html, _vote_words)}

"""The picture of one decision: this state looks like those, so it does what they did."""

from protox_lib.explain.evidence import Explanation
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.viz.html import MOST_ACTIONS, Html, render
from protox_lib.viz.pictures import prototype_with_trails, with_trails
from protox_lib.viz.sheets import Sheet


def explanation_html(explainer: PrototypePolicy, explanation: Explanation) -> Html:
    """The input beside its top prototypes, and the sum that leads from them to an action."""
    page = (_vote_html if explanation.by_vote else _sum_html)(explainer, explanation)
    return page.saved_as(lambda: _sheet(explainer, explanation))


def _sheet(explainer: PrototypePolicy, explanation: Explanation) -> Sheet:
    names, actions = explainer.action_kind.spelt_out, explainer.prototype_actions
    if explanation.by_vote:
        title = f"{names[explanation.action]} gets {explanation.logit:.0%} of the vote."
        parts = {
            k: f"{share:.0%} of the vote" if share else "the nearest with another action"
            for k, share in explanation.ballots.items()
        }
    else:
        title = (
            f"The evidence for {names[explanation.action]} is {explanation.logit:.3f}, of which "
            f"{explanation.remainder:.3f} is from prototypes that are not shown."
        )
        parts = {
            t.prototype: f"× weight {t.weight:.3f} = {t.evidence:.3f}" for t in explanation.terms
        }
    captions = [
        f"{explainer.noun.capitalize()} {k}: {names[actions[k]]}\n"
        f"similarity {explanation.similarities[k]:.3f}\n{part}"
        for k, part in parts.items()
    ]
    own = with_trails(explanation.picture, explanation.state, explainer.view)
    pictures = [prototype_with_trails(explainer, k) for k in parts]
    title += f" No {explainer.noun} is close to this state." * explanation.unfamiliar
    return Sheet(title, [own, *pictures], ["This state", *captions])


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

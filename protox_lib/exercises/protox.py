"""Checks for an explainer's parts: the quadruplet loss, evidence, prototypes and the vote."""

import math
from typing import Any

import numpy as np
import torch

from protox_lib.exercises.checking import (
    Answer,
    Mistake,
    Named,
    attempt,
    away,
    check,
    expect,
    expect_nearest,
    tensors,
    trials,
)


@check
def check_quadruplet_loss(answer: Answer) -> None:
    """``answer(anchor, positive, near, far, m1, m2)``: the mean loss of a batch of codes."""
    # Squared distances from the anchor: positive 1 and 4, near 9 and 1, far 2 and 25.
    codes = {
        "anchor": torch.tensor([[0.0, 0.0], [1.0, 1.0]]),
        "positive": torch.tensor([[1.0, 0.0], [1.0, 3.0]]),
        "near": torch.tensor([[0.0, 3.0], [2.0, 1.0]]),
        "far": torch.tensor([[1.0, 1.0], [4.0, 5.0]]),
    }
    mistakes: Named = {
        "That is the sum over the batch. Take the mean.": 6.5,
        "That is the loss of each quadruplet. Now take their mean.": [1.5, 5],
        "Nothing is clipped, so the loss could fall for ever by pushing easy negatives "
        "further away. A negative bracket counts as zero.": -9,
        "An easy negative cancels a hard one. Clip each bracket of each quadruplet by itself, "
        "before you add anything up.": 0,
        "The distances should be squared, and yours are plain.": (6.5 - math.sqrt(2)) / 2,
        "Sum over the numbers of a code. You take their mean.": 2.75,
        "The signs are reversed: this pushes the positive away.": 18.5,
        "The far negative's term is missing, or is not measured from the anchor.": 2.5,
        "The near negative's term is missing.": 0.75,
        "The margins are missing, so codes that are all equal would have no loss.": 1.5,
    }
    expect(answer, {**codes, "m1": 2.0, "m2": 2.5}, 3.25, mistakes, about="two quadruplets")
    places = zip(codes, [0.0, 1.0, -1.0, 9.0], strict=True)
    line = {name: torch.tensor([[place]], requires_grad=True) for name, place in places}
    given = {**line, "m1": 1.0, "m2": 3.0}
    mistakes = {
        "The margins are swapped. `m1` goes with the near negative.": 3,
        "Use the margins that are passed in, not the paper's numbers.": 2,
    }
    loss = expect(answer, given, 1, mistakes, about="a near negative as close as the positive")
    if not (torch.is_tensor(loss) and loss.requires_grad):
        raise Mistake(
            "The value is right, but it has no gradient, so it could train nothing. Return a "
            "tensor, and do without `.item()`, `.detach()` and NumPy."
        )
    for generator in trials():
        count, size = generator.integers(1, 5, 2)
        m1, m2 = generator.uniform(0.5, 3, 2).tolist()
        anchor, reach = generator.normal(size=(count, size)), generator.uniform(2, 4, count)
        # A negative lies inside its margin by the loss that it is to cause, or else outside it.
        losses = generator.uniform(0.1, 2, (2, count)) * generator.integers(2, size=(2, count))
        inside = np.where(losses > 0, losses, -generator.uniform(0.1, 2, (2, count)))
        squares = reach, reach + m1 - inside[0], reach + m2 - inside[1]
        positive, near, far = (away(anchor, np.sqrt(square), generator) for square in squares)
        batch = tensors(anchor=anchor, positive=positive, near=near, far=far)
        expect(answer, {**batch, "m1": m1, "m2": m2}, losses.sum() / count)
    leaves = [torch.tensor([[place]], requires_grad=True) for place in (0.0, 3.0, 1.0, 2.0)]
    loss = attempt(lambda: answer(*leaves, 1.0, 1.0), {})
    slopes = torch.autograd.grad(loss, leaves, materialize_grads=True)
    if [round(float(slope), 3) for slope in slopes] != [-6, 12, -2, -4]:
        raise Mistake("The value is right, but a part of its gradient is lost. Detach no code.")


@check
def check_evidence(answer: Answer) -> None:
    """``answer(z, prototypes, weights, scale)``: each prototype's evidence for each action."""
    weights, distances = np.array([[1, -0.5, 2], [-0.5, 1, 0.5]]), np.array([0, 5, 2])
    similarities = np.exp(-distances / 2)

    def evidence(lengths: Any) -> np.ndarray:
        return weights * np.exp(-np.asarray(lengths) / 2)

    given = {
        "z": torch.tensor([1.0, 1.0]),
        "prototypes": torch.tensor([[1.0, 1.0], [4.0, 5.0], [1.0, 3.0]]),
        "weights": torch.tensor(weights).float(),
        "scale": 0.5,
    }
    mistakes = {
        "Those are the logits. Keep the terms apart, one for each prototype: they are the "
        "explanation.": weights @ similarities,
        "Those are the similarities. Now multiply by the weights.": similarities,
        "The similarity uses the plain distance, and yours is squared.": evidence(distances**2),
        "You add up absolute differences. Use the Euclidean distance.": evidence([0, 7, 2]),
        "A minus sign is missing, so the farthest prototype counts most.": weights / similarities,
        "The scale is missing from the exponent.": weights * np.exp(-distances),
        "Multiply the distance by the scale. You divide.": weights * np.exp(-2 * distances),
        "Similarities need not add up to 1. A softmax would hide that no prototype is "
        "close.": weights * similarities / similarities.sum(),
        "You take one distance for all the prototypes. Give the norm a `dim`.": evidence(29**0.5),
    }
    expect(answer, given, evidence(distances), mistakes, about="prototypes 0, 5 and 2 away")
    for generator in trials():
        actions, count, size = generator.integers(2, 6, 3)
        z, scale = generator.normal(size=size), generator.uniform(0.1, 2)
        similarities = generator.uniform(0.02, 1, count)
        prototypes = away(z, -np.log(similarities) / scale, generator)
        terms = generator.normal(size=(actions, count))
        head = tensors(z=z, prototypes=prototypes, weights=terms / similarities)
        expect(answer, {**head, "scale": scale}, terms)


@check
def check_projection(answer: Answer) -> None:
    """``answer(z, actions, prototypes, prototype_actions)``: the state that each one moves to."""
    given = {
        "z": torch.tensor([[0.0], [1.0], [5.0], [6.0], [9.0]]),
        "actions": torch.tensor([0, 1, 0, 1, 1]),
        "prototypes": torch.tensor([[0.8], [5.2], [8.0]]),
        "prototype_actions": torch.tensor([0, 1, 0]),
    }
    mistakes: Named = {
        "Those states have other actions. A prototype may move only to a state of its own "
        "action.": [1, 2, 4],
        "Those are positions within one action. Give positions in the whole of `z`.": [0, 1, 1],
        "States of other actions win. Rule them out with an infinite distance, not a zero "
        "one, and take the smallest.": [1, 0, 1],
        "That is a prototype for each state. Take the minimum over states.": [0, 1, 2, 1, 1],
        "Those are the new places. Return which states they are.": [[0], [6], [5]],
    }
    expect(answer, given, [0, 3, 2], mistakes, about="five states on a line")
    given = {
        "z": torch.tensor([[0.0, 5.0], [3.0, 3.0]]),
        "actions": torch.tensor([2, 2]),
        "prototypes": torch.tensor([[0.0, 0.0]]),
        "prototype_actions": torch.tensor([2]),
    }
    mistakes = {"Use the Euclidean distance, over all the features.": [0]}
    expect(answer, given, [1], mistakes, about="two features")
    for generator in trials():
        states, count, size = generator.integers([4, 1, 1], [14, 6, 4])
        spread = generator.choice([0.1, 1, 1000])
        z, prototypes = (generator.normal(0, spread, (rows, size)) for rows in (states, count))
        actions = generator.integers(3, size=states)
        own = generator.choice(actions, count)
        arguments = tensors(z=z, actions=actions, prototypes=prototypes, prototype_actions=own)
        expect_nearest(answer, arguments, prototypes, z, np.equal.outer(own, actions))


@check
def check_typical(answer: Answer) -> None:
    """``answer(features, clusters)``: each cluster's member that is nearest to its mean."""
    given = {
        "features": torch.tensor([[20.0], [0.0], [24.0], [4.0], [31.0], [5.0]]),
        "clusters": torch.tensor([1, 0, 1, 0, 1, 0]),
    }
    mistakes: Named = {
        "Those are positions within each cluster. Give positions in all of `features`.": [1, 1],
        "Those are the means. No state lies there, so they have no picture.": [[3], [25]],
        "Those are the right states' features. Return their positions.": [[4], [24]],
        "Those are the least typical members. Take the smallest distance.": [1, 4],
        "You use the mean of all the states. Each cluster has its own.": [5, 0],
    }
    expect(answer, given, [3, 2], mistakes, about="two clusters, with means 3 and 25")
    given = {
        "features": torch.tensor([[0.0, 0.0], [4.0, 3.0], [3.0, 6.0], [9.0, 3.0], [3.0, 3.0]]),
        "clusters": torch.tensor([0, 1, 0, 0, 2]),
    }
    mistakes = {"A state of another cluster was chosen. Search among the members only.": [1, 1, 4]}
    expect(answer, given, [2, 1, 4], mistakes, about="a stranger in the middle of cluster 0")
    for generator in trials():
        sizes, size = generator.integers(1, 7, generator.integers(1, 5)), generator.integers(1, 4)
        means = generator.normal(size=(len(sizes), size))
        clusters = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
        members = np.equal.outer(np.arange(len(sizes)), clusters)
        noise = generator.normal(size=(len(clusters), size))
        features = noise + (means - members @ noise / sizes[:, None])[clusters]
        arguments = tensors(features=features, clusters=clusters)
        expect_nearest(answer, arguments, means, features, members)


@check
def check_members(answer: Answer) -> None:
    """``answer(distances, actions, prototype_actions)``: the states that each one stands for."""
    given = {
        "distances": torch.tensor([[1.0, 2, 3], [5, 4, 1], [3, 1, 2], [1, 3, 4], [2, 6, 1]]),
        "actions": torch.tensor([0, 0, 0, 1, 0]),
        "prototype_actions": torch.tensor([0, 1, 0]),
    }
    mistakes: Named = {
        "Some states go to a prototype of another action. Rule those out first.": [2, 1, 2],
        "Those are the nearest prototypes. Now count each one's states.": [0, 2, 2, 1, 2],
        "States go to prototypes of the other action. The mask is reversed.": [1, 4, 0],
    }
    expect(answer, given, [1, 1, 3], mistakes, about="five states and three prototypes")
    given = {
        "distances": torch.tensor([[3.0, 1, 2, 9], [1, 8, 7, 9], [4, 2, 3, 1]]),
        "actions": torch.tensor([2, 1, 2]),
        "prototype_actions": torch.tensor([1, 2, 2, 0]),
    }
    mistakes = {"A prototype with no states still needs its zero.": [1, 2]}
    expect(answer, given, [1, 2, 0, 0], mistakes, about="two idle prototypes")
    for generator in trials():
        counts = generator.permutation([2, *generator.integers(4, size=generator.integers(1, 6))])
        homes = generator.permutation(np.repeat(np.arange(len(counts)), counts))
        own = generator.integers(3, size=len(counts))
        # A state's home is nearer than the rest of its action. Other actions may be nearer still.
        distances = generator.uniform(0, 3, (len(homes), len(counts)))
        distances += 2 * np.equal.outer(own[homes], own)
        distances[np.arange(len(homes)), homes] = generator.uniform(1, 1.9, len(homes))
        distances *= generator.choice([0.1, 1, 1000])
        arguments = tensors(distances=distances, actions=own[homes], prototype_actions=own)
        expect(answer, arguments, counts)


@check
def check_vote(answer: Answer) -> None:
    """``answer(distances, actions, scale, action_count)``: each action's share of the vote."""
    # With a scale of 0.5, the similarities are 1/4, 1, 1/10, 1/2 and 1/5.
    given = {
        "distances": np.array([6.0, 0.0, 18.0, 2.0, 8.0]),
        "actions": np.array([1, 0, 2, 1, 2]),
        "scale": 0.5,
        "action_count": 3,
    }
    mistakes: Named = {
        "All five precedents vote. Keep only the nearest three.": np.array([20, 15, 6]) / 41,
        "The farthest three vote. Sort with the smallest distance first.": [0, 5 / 11, 6 / 11],
        "Every voter has the same say. Weigh each by its similarity.": [1 / 3, 2 / 3, 0],
        "The shares must add up to 1. Divide by the voters' total similarity.": [1, 0.75, 0],
        "Two voters agree, and only one of them is counted. Add them up.": [4 / 7, 1 / 7, 0],
        "The scale is missing from the similarity.": np.array([21, 10, 0]) / 31,
    }
    expect(answer, given, [4 / 7, 3 / 7, 0], mistakes, about="five precedents")
    given = {
        "distances": np.array([1.0, 1.0, 9.0, 3.0]),
        "actions": np.array([1, 1, 0, 1]),
        "scale": 1.0,
        "action_count": 4,
    }
    mistakes = {"Give a share for every action, also for those that got no vote.": [0, 1]}
    expect(answer, given, [0, 1, 0, 0], mistakes, about="three voters that agree")
    for generator in trials():
        shares, scale = generator.dirichlet([3, 3, 3]), generator.uniform(0.2, 3)
        losers = shares.min() * generator.uniform(0.1, 0.9, generator.integers(6))
        similarities = np.r_[shares, losers] * generator.uniform(0.3, 1)
        count, order = int(generator.integers(2, 7)), generator.permutation(len(similarities))
        actions = generator.integers(count, size=len(order))
        bank = {"distances": (1 / similarities[order] - 1) / scale, "actions": actions[order]}
        right = shares @ np.eye(count)[actions[:3]]
        expect(answer, {**bank, "scale": scale, "action_count": count}, right)

"""Agents that act on a Gymnasium environment's observations."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from protox_lib.importers.agents.choices import as_scores
from protox_lib.importers.agents.memory import Mind
from protox_lib.runtime.errors import ProtoxError, describe


def check_agent(agent: Any) -> None:
    """Refuse what is neither a function nor a model."""
    if not (hasattr(agent, "predict") or callable(agent)):
        raise ProtoxError(
            f"The agent is a {type(agent).__name__}. Give a function from an observation to an "
            "action, or a loaded model with Stable-Baselines3's predict method."
        )


def is_recurrent(agent: Any) -> bool:
    """Whether a model's ``predict`` may hand back a memory. We know only SB3's own not to."""
    network = getattr(agent, "policy", None)
    return hasattr(agent, "predict") and (
        not hasattr(network, "obs_to_tensor") or hasattr(network, "lstm_actor")
    )


def begin(agent: Any, space: Any, *, memory: bool = False, env: gym.Env | None = None) -> Mind:
    """One episode's function from an observation to scores, (actions,).

    With ``memory``, ``agent()`` gives that episode's function. An agent that needs action masks
    reads them from ``env`` at each call, so ``env`` must then be at the step that is asked about.
    """
    check_agent(agent)
    if hasattr(agent, "predict"):
        act = _predictor(agent) if is_recurrent(agent) else _scorer(agent)
    else:
        act = _episodes_function(agent) if memory else agent

    def mind(observation: Any) -> np.ndarray:
        try:
            answer = act(observation)
        except Exception as error:  # the user's code can raise anything
            raise ProtoxError(_failure(agent, observation, error)) from error
        return as_scores(answer, int(space.n), first=int(space.start))

    return mind


def _episodes_function(agent: Callable[[], Any]) -> Callable[[Any], Any]:
    remedy = "With memory=True, give a function of no arguments that returns an episode's function."
    try:
        act = agent()
    except Exception as error:
        raise ProtoxError(f"Starting the agent failed with {describe(error)}. {remedy}") from error
    if not callable(act):
        raise ProtoxError(f"Starting the agent gave a {type(act).__name__}. {remedy}")
    return act


def _predictor(model: Any) -> Callable[[Any], Any]:
    recalled: dict[str, Any] = {}

    def act(observation: Any) -> Any:
        answer = model.predict(observation, deterministic=True, **recalled)
        answer, memory = answer if isinstance(answer, tuple) else (answer, None)
        recalled.update({} if memory is None else {"state": memory})
        return answer

    return act


def _scorer(model: Any) -> Callable[[Any], Any]:
    """A Stable-Baselines3 model's Q-values or logits, which say more than its action."""
    model.policy.set_training_mode(False)

    @torch.no_grad()
    def act(observation: Any) -> torch.Tensor:
        return network_scores(model.policy, model.policy.obs_to_tensor(observation)[0])

    return act


def network_scores(policy: Any, observations: Any) -> torch.Tensor:
    """The scores of a Stable-Baselines3 policy with no memory, (batch, actions)."""
    if hasattr(policy, "q_net"):
        return policy.q_net(observations)
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(observations).mean(dim=1)
    return policy.get_distribution(observations).distribution.logits


def _failure(agent: Any, observation: Any, error: Exception) -> str:
    given = getattr(observation, "shape", None)
    wanted = getattr(getattr(agent, "observation_space", None), "shape", None)
    remedy = "Wrap the environment as it was wrapped in training"
    if given is not None and wanted is not None and sorted(given) != sorted(wanted):
        return (
            f"The agent takes observations of shape {wanted}, but the environment gives {given}. "
            f"{remedy}: for an Atari agent that usually means grey, resized and stacked frames."
        )
    if isinstance(error, TypeError) and "takes 0 positional" in str(error):
        return (
            "The agent takes no argument. If it returns each episode's function, pass memory=True."
        )
    what = f"a {type(observation).__name__}" if given is None else f"an array of shape {given}"
    return f"The agent failed with {describe(error)}. It was given {what}. {remedy}, or mend it."

"""Asking an agent that is a Python object: a function, or a model with a ``predict`` method."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from protox_lib.importers.agents.choices import as_scores, button_table, without_forbidden
from protox_lib.importers.agents.memory import Scorer
from protox_lib.importers.agents.normalisation import attached_normaliser
from protox_lib.runtime.errors import USER_ERRORS, ProtoxError, describe

Masks = Callable[[], Any] | None  # says which actions are allowed now

UNMASKED = gym.spaces.Discrete | gym.spaces.MultiBinary  # where a network gives scores
MEMORY = "--agent-memory (in Python, memory=True)"
AS_FUNCTION = "give a function that asks the model as you would"


def check_agent(agent: Any) -> None:
    """Refuse what is neither a function nor a model, and a model that lacks its statistics."""
    if not (hasattr(agent, "predict") or callable(agent)):
        raise ProtoxError(
            f"The agent is a {type(agent).__name__}. Give a function from an observation to an "
            "action, or a loaded model with a predict method."
        )
    attached_normaliser(agent)


def is_recurrent(agent: Any) -> bool:
    """Whether a model's answer may depend on more than the observation: on a memory, or a mask."""
    if not hasattr(agent, "predict") or _takes_batches(agent):
        return False
    return "action_masks" in _parameters(agent) or not _has_scores(agent)


def begin(agent: Any, space: Any, *, memory: bool = False, env: gym.Env | None = None) -> Scorer:
    """One episode's function from an observation to scores, (actions,).

    Args:
        space: ``Discrete``, or ``MultiBinary``: then action k presses the buttons of k's bits.
        memory: ``agent()`` gives that episode's function.
        env: An agent that needs action masks reads them here at each call, so the environment
            must then be at the step that is asked about.
    """
    check_agent(agent)
    normaliser, masks = attached_normaliser(agent), _masks_for(agent, env)
    if not hasattr(agent, "predict"):
        act = _episodes_function(agent) if memory else agent
    elif _has_scores(agent) and isinstance(
        space, UNMASKED if masks is None else gym.spaces.Discrete
    ):
        agent.policy.set_training_mode(False)
        act = partial(_ask_network, agent.policy, masks)
    else:
        act = partial(_ask_batch, agent) if _takes_batches(agent) else _predictor(agent, masks)

    def score(observation: Any) -> np.ndarray:
        try:
            answer = act(normaliser.normalize_obs(observation) if normaliser else observation)
        except USER_ERRORS as error:
            raise ProtoxError(_failure(agent, observation, error)) from error
        return as_scores(answer, space)

    return score


def network_scores(policy: Any, observations: Any) -> torch.Tensor:
    """A Stable-Baselines3 policy's Q-values or logits, (batch, actions)."""
    if hasattr(policy, "q_net"):
        return policy.q_net(observations)
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net(observations).mean(dim=1)
    logits = policy.get_distribution(observations).distribution.logits
    if isinstance(policy.action_space, gym.spaces.MultiBinary):
        # Buttons are drawn independently, so a combination's logit is the sum of its buttons'.
        return logits @ logits.new_tensor(button_table(logits.shape[1])).T
    return logits


def _has_scores(model: Any) -> bool:
    """Whether it is Stable-Baselines3's own, with no memory. Scores say more than an action."""
    policy = getattr(model, "policy", None)
    return hasattr(policy, "obs_to_tensor") and not hasattr(policy, "lstm_actor")


def _parameters(model: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(model.predict).parameters
    except (AttributeError, TypeError, ValueError):  # no such method, or a compiled one
        return {}


def _takes_batches(model: Any) -> bool:
    """A ``predict`` that is not Stable-Baselines3's is taken to be like d3rlpy's."""
    parameters = _parameters(model).values()
    return not any(p.name == "deterministic" or p.kind is p.VAR_KEYWORD for p in parameters)


def _masks_for(agent: Any, env: gym.Env | None) -> Masks:
    if "action_masks" not in _parameters(agent):
        return None
    if env is None or not env.has_wrapper_attr("action_masks"):
        raise ProtoxError(
            "The agent needs action masks, as MaskablePPO does, and the environment has no "
            "action_masks() method. Give explain_agent the environment with the ActionMasker of "
            f"its training. If it was trained with no masks, {AS_FUNCTION}."
        )
    return env.get_wrapper_attr("action_masks")


def _episodes_function(agent: Callable[[], Any]) -> Callable[[Any], Any]:
    remedy = f"With {MEMORY}, it must take nothing and return one episode's function."
    try:
        act = agent()
    except USER_ERRORS as error:
        raise ProtoxError(f"Starting the agent failed with {describe(error)}. {remedy}") from error
    if not callable(act):
        raise ProtoxError(f"Starting the agent gave a {type(act).__name__}. {remedy}")
    return act


@torch.no_grad()
def _ask_network(policy: Any, masks: Masks, observation: Any) -> np.ndarray:
    scores = network_scores(policy, policy.obs_to_tensor(observation)[0])[0].cpu().numpy()
    return without_forbidden(scores, masks()) if masks else scores


def _ask_batch(model: Any, observation: Any) -> Any:
    if isinstance(observation, tuple):  # each part is a batch of its own
        answers = model.predict([np.asarray(part)[None] for part in observation])
    else:
        answers = model.predict(np.asarray(observation)[None])
    if np.shape(answers)[:1] != (1,):
        raise ValueError("predict did not give one answer for a batch of one observation")
    return answers[0]


def _predictor(model: Any, masks: Masks) -> Callable[[Any], Any]:
    """Stable-Baselines3's ``predict`` gives an action, and a state to hand back next time."""
    recalled: dict[str, Any] = {}

    def act(observation: Any) -> Any:
        masked = {"action_masks": masks()} if masks else {}
        answer = model.predict(observation, deterministic=True, **recalled, **masked)
        answer, state = answer if isinstance(answer, tuple) else (answer, None)
        recalled.update({} if state is None else {"state": state})
        return answer

    return act


def _failure(agent: Any, observation: Any, error: BaseException) -> str:
    given = getattr(observation, "shape", None)
    wanted = getattr(getattr(agent, "observation_space", None), "shape", None)
    remedy = "Wrap the environment as it was wrapped in training (for a run, --agent-wrappers)"
    if given is not None and wanted is not None and sorted(given) != sorted(wanted):
        return (
            f"The agent takes observations of shape {wanted}, but the environment gives {given}. "
            f"{remedy}: for an Atari agent that usually means grey, resized and stacked frames."
        )
    if isinstance(error, TypeError) and "takes 0 positional" in str(error):
        return f"The agent takes no argument. If it returns each episode's function, pass {MEMORY}."
    if isinstance(error, SystemExit):
        return f"The agent stopped with {describe(error)}. Have it return an action."
    what = f"a {type(observation).__name__}" if given is None else f"an array of shape {given}"
    if hasattr(agent, "predict") and _takes_batches(agent):
        what, remedy = f"{what}, in a batch of one", f"If it takes no batch, {AS_FUNCTION}"
    return f"The agent failed with {describe(error)}. It was given {what}. {remedy}, or mend it."

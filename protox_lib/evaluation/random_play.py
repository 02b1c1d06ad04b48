"""The check that catches wrong preprocessing, which otherwise raises no error."""

import math

import numpy as np
from numpy.typing import ArrayLike


def compare_with_random(returns: ArrayLike, random_returns: ArrayLike) -> str | None:
    """A warning, unless the agent's mean return beats random play's by two standard errors."""
    agent, random = np.asarray(returns, float), np.asarray(random_returns, float)
    error = math.sqrt(sum(r.var(ddof=1) / len(r) for r in (agent, random) if len(r) > 1))
    lead = agent.mean() - random.mean()
    if lead > 2 * error:
        return None
    doubt = ", a gap that chance could explain" if lead > 0 else ""
    return (
        f"The agent plays no better than random: its mean return is {agent.mean():.1f}, against "
        f"{random.mean():.1f} for random actions{doubt}. If it did better in training, it is "
        "probably not seeing what it saw then: check the game, the frame skip and the "
        "preprocessing (the --agent-* options)."
    )

"""The check that catches wrong preprocessing, which otherwise raises no error."""

import math

import numpy as np
from numpy.typing import ArrayLike

CAUSES = (
    "If it did better in training, it probably does not see what it saw then. Check the game, the "
    "wrappers and the order of the frames (--agent-wrappers and the other --agent flags), the "
    "frame skip and sticky actions (--agent-env), any normalisation, and that the weights load."
)


def compare_with_random(
    returns: ArrayLike, random_returns: ArrayLike, errors: float = 2
) -> str | None:
    """A complaint, unless the agent's mean return beats random play's by some standard errors."""
    agent, random = np.asarray(returns, float), np.asarray(random_returns, float)
    error = math.sqrt(sum(r.var(ddof=1) / len(r) for r in (agent, random) if len(r) > 1))
    lead = agent.mean() - random.mean()
    if lead > errors * error:
        return None
    doubt = ", a gap that chance could explain" if lead > 0 else ""
    return (
        f"The agent plays no better than random: over {len(agent)} games its mean return is "
        f"{agent.mean():.1f}, against {random.mean():.1f} for random actions{doubt}. {CAUSES}"
    )

"""Agents that other tools trained, each with the preprocessing that its tool applies."""

from protox_lib.importers.agents.loading import agent_fingerprint, load_agent
from protox_lib.importers.agents.options import AgentOptions

__all__ = ["AgentOptions", "agent_fingerprint", "load_agent"]

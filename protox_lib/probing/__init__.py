"""Supervise Thyself: what an encoder that learned from random play knows about the game."""

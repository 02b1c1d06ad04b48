"""Figures, explorers and the report."""

from protox_lib.runtime.faces import public_face

__getattr__, __dir__, __all__ = public_face(
    __name__,
    {
        "answers": "draw",
        "budget": "budget_curve",
        "channels": "channel_browser",
        "figures": "action_bars action_timeline choice_histogram confusion history_curves "
        "metric_bars tsne_pair",
        "gallery": "prototype_gallery",
        "imitators": "draw_tree variant_curves",
        "importance": "importance_explorer",
        "pictures": "heat_on_picture overlay picture_row prototype_with_trails step_with_trails",
        "player": "episode_player",
        "probing": "curves objectives_table probe_against_fidelity probe_table with_labels",
        "resemblance": "fidelity_against_resemblance",
        "scoreboard": "GAME_NAMES count_curves games_table seed_dots",
        "source": "show_source",
        "tables": "results_table",
        "truth": "share_dots",
        "tsne": "small_maps tsne_explorer",
        "widgets": "WhatIfWidget WhyNotWidget",
    },
)

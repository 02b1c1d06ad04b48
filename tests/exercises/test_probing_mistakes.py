"""Typical mistakes in the probing chapters' exercises, and what their checks say."""

import pytest
from chapters import exercises

FIT = "probe.fit(known[shown], labels[shown])"
MODEL = "make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))"
STEP = "now = carry @ now + push[action]"
MISTAKES = {
    "check_window_starts": [
        ("first[episode_ids[first] == episode_ids[last]]", "first", "next episode"),
        ("first + length - 1", "first + length - 2", "too short"),
        ("- length + 1)", "- length)", "very last step"),
        ("return first[", "return last[", "last steps"),
        (
            "first[episode_ids[first] == episode_ids[last]]",
            "episode_ids[first] == episode_ids[last]",
            "mask",
        ),
    ],
    "check_probe": [
        (FIT, "probe.fit(known, labels)", "off screen"),
        ("StandardScaler(), ", "", "Standardise"),
        ("probe.predict(new)", "probe.predict(known)", "on `new`"),
        ("probe.predict(new)", "probe.predict_proba(new)", "one bucket for each"),
        (
            "probe.predict(new)",
            "probe[1].predict(StandardScaler().fit_transform(new))",
            "other new",
        ),
        (MODEL, "__import__('sklearn.tree').tree.DecisionTreeClassifier()", "not linear"),
        (MODEL, "__import__('sklearn.linear_model').linear_model.Ridge()", "classifier"),
    ],
    "check_roll_out": [
        (STEP, "now = carry @ first + push[action]", "Feed each one back"),
        ("first, []", "first, [first]", "no prediction"),
        (" + push[action]", "", "no effect"),
        ("carry @ now", "now @ carry", "wrong side"),
        (STEP, "now = carry @ (now + push[action])", "afterwards"),
        ("np.stack(predicted)", "now", "Keep them all"),
    ],
    "check_neighbour_probe": [
        ("labels[distances.argmin(axis=1)]", "distances.argmin(axis=1)", "their labels"),
        ("argmin(axis=1)", "argmax(axis=1)", "furthest"),
        ("argmin(axis=1)", "argmin(axis=0)", "other axis"),
        ("- known, axis=1", "- known, ord=1, axis=1", "Euclidean"),
    ],
}


@pytest.mark.parametrize(
    ("check", "old", "new", "words"),
    [(check, *mistake) for check, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_mistake_is_named(check, old, new, words):
    assert words in exercises()[check].diagnosis(old, new)

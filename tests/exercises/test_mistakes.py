"""Typical mistakes, each put into the chapter's own solution, and what the check says of them."""

import pytest
from chapters import exercises

QUADRUPLET = "torch.relu(to_positive - to_near + m1) + torch.relu(to_positive - to_far + m2)"
WINDOW = "slice(max(top, 0), top + window), slice(max(left, 0), left + window)"
FIT = "probe.fit(known[shown], labels[shown])"
MODEL = "make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))"
STEP = "now = carry @ now + push[action]"
HIDE = "hidden[:, y0:y1, x0:x1] = background[y0:y1, x0:x1]"
FIRST = "int(used[0]) if len(used) else 0"
EXACT = "1 - (1 - epsilon) ** t"

# For each check: a piece of the solution, what a student might write, and words of the diagnosis.
MISTAKES = {
    "check_flip_points": [
        (") + 1", ")", "one too early"),
        ("changed & same_episode", "changed", "starts a new episode"),
        ("actions[1:] != actions[:-1]", "np.diff(actions) > 0", "higher number"),
        ("np.flatnonzero(changed & same_episode) + 1", "changed & same_episode", "a mask"),
        (
            "np.flatnonzero(changed & same_episode) + 1",
            "np.flatnonzero(actions != np.roll(actions, 1))",
            "wrap round",
        ),
    ],
    "check_sensitivity": [
        ("right[flips - 1] & ", "", "step before"),
        (" & right[flips]", "", "one side"),
        (" & ", " | ", "accept less"),
        ("np.mean(", "np.sum(", "number of flips caught"),
    ],
    "check_fidelity": [
        ("np.mean(chosen", "np.sum(chosen", "number of agreements"),
        ("return np.mean(", "return 100 * np.mean(", "percentage"),
        ("chosen == actions", "chosen != actions", "disagree"),
        ("np.mean(chosen == actions)", "chosen == actions", "take the mean"),
        ("chosen == actions", "abs(chosen - actions)", "names, not amounts"),
    ],
    "check_unseen_fidelity": [
        ("np.unique(keys, return_index=True)[1]", "np.arange(len(keys))", "three times"),
        ("~np.isin", "np.isin", "that were seen"),
        ("chosen[new] == actions[new]", "chosen == actions", "plain fidelity"),
        (
            "np.mean(chosen[new] == actions[new])",
            "np.sum(chosen[new] == actions[new]) / len(keys)",
            "not of all steps",
        ),
        (
            "first[~np.isin(keys[first], known_keys)]",
            "np.unique(keys[~np.isin(keys, known_keys)], return_index=True)[1]",
            "not steps of the test set",
        ),
    ],
    "check_vote": [
        ("[:3]", "", "All five"),
        ("np.argsort(distances)", "np.argsort(-distances)", "farthest"),
        ("1 / (1 + scale * distances[voters])", "np.ones(3)", "same say"),
        (" / similarities.sum()", "", "add up to 1"),
        ("] += ", "] = ", "only one of them"),
        ("scale * distances", "distances", "scale is missing"),
        ("np.zeros(action_count)", "np.zeros(actions.max() + 1)", "every action"),
    ],
    "check_state": [
        ("step - times[step]", "0", "episode before"),
        ("step - 3, step + 1", "step - 4, step", "newest frame is missing"),
        ("step - 3, step + 1", "step - 3, step", "only three"),
        ("step - 3, step + 1", "step, step - 4, -1", "reversed"),
        (
            "np.maximum(np.arange(step - 3, step + 1), first)",
            "max(step - 3, first) : step + 1",
            "too short",
        ),
    ],
    "check_recording": [
        (".copy()", "", "All the pictures are the same"),
        ("terminated or truncated", "terminated", "`truncated` is true"),
        ("terminated or truncated", "truncated", "`terminated` is true"),
        ("episode += 1", "pass", "yours are [0, 0, 0, 0, 0]"),
        ("observation, _ = env.reset()", "env.reset()", "newest observation"),
        ("env.render().copy()", "observation", "`env.render()` returns"),
        (
            "env.step(actions[-1])",
            "env.step(actions[-1]); pictures[-1] = env.render().copy()",
            "out of step",
        ),
        ("return pictures, actions, episode_ids", "return pictures, actions", "three things"),
        ("range(steps)", "range(steps - 1)", "hold [4, 4, 4]"),
    ],
    "check_quadruplet_loss": [
        (").mean()", ").sum()", "sum over the batch"),
        (").mean()", ")", "each quadruplet"),
        (").mean()", ").mean().item()", "no gradient"),
        ("    return (", "    m1, m2 = m2, m1\n    return (", "swapped"),
        ("    return (", "    m1, m2 = 2, 2.5\n    return (", "passed in"),
        ("    return (", "    m1 = m2 = 0\n    return (", "margins are missing"),
        (QUADRUPLET, "2 * to_positive - to_near - to_far + m1 + m2", "Nothing is clipped"),
        (QUADRUPLET, "torch.relu(2 * to_positive - to_near - to_far + m1 + m2)", "cancels"),
        (
            QUADRUPLET,
            QUADRUPLET.replace(" - ", ".sqrt() - ").replace(" + m", ".sqrt() + m"),
            "squared",
        ),
        (QUADRUPLET, QUADRUPLET.replace("(to_positive - ", "(-to_positive + "), "signs"),
        (QUADRUPLET, QUADRUPLET.replace(" - ", " / 2 - ").replace(" + m", " / 2 + m"), "Sum over"),
        ("anchor - far", "near - far", "not measured from the anchor"),
    ],
    "check_evidence": [
        (".norm(dim=1)", ".square().sum(dim=1)", "squared"),
        (".norm(dim=1)", ".abs().sum(dim=1)", "Euclidean"),
        (".norm(dim=1)", ".norm()", "a `dim`"),
        ("-scale", "scale", "minus sign"),
        ("-scale * distances", "-distances", "scale is missing"),
        ("-scale * distances", "-distances / scale", "You divide"),
        ("weights * torch", "weights @ torch", "the logits"),
        ("weights * torch", "torch", "the similarities"),
        ("torch.exp(-scale * distances)", "(-scale * distances).softmax(0)", "softmax"),
    ],
    "check_projection": [
        ("distances[prototype_actions[:, None] != actions] = torch.inf", "", "its own action"),
        ("= torch.inf", "= 0", "not a zero"),
        ("argmin(dim=1)", "argmin(dim=0)", "minimum over states"),
        ("distances.argmin(dim=1)", "z[distances.argmin(dim=1)]", "new places"),
        ("cdist(prototypes, z)", "cdist(prototypes, z, p=1)", "Euclidean"),
        (
            "distances.argmin(dim=1)",
            "[d[actions == a].argmin() for d, a in zip(distances, prototype_actions)]",
            "whole of `z`",
        ),
    ],
    "check_typical": [
        ("members[distances.argmin()]", "distances.argmin()", "within each cluster"),
        ("distances.argmin()", "distances.argmax()", "least typical"),
        ("features[members].mean", "features.mean", "Each cluster has its own"),
        ("int(members[distances.argmin()])", "features[members].mean(dim=0)", "the means"),
        (
            "members[distances.argmin()]",
            "(features - features[members].mean(dim=0)).norm(dim=1).argmin()",
            "members only",
        ),
    ],
    "check_viper_round": [
        ("np.concatenate([states, play(tree)])", "play(tree)", "old states are lost"),
        ("np.concatenate([states, play(tree)])", "states", "Call `play`"),
        ("play(tree)", "play(expert)", "the tree that you were given"),
        ("play(tree)", "play(tree)[:0]", "only from the old"),
        (", p=gaps / gaps.sum()", "", "plain DAgger"),
        ("size=len(states)", "size=len(states), replace=False", "with replacement"),
        ("size=len(states)", "size=100", "You drew 100"),
        (
            "logits.max(axis=1) - logits.min(axis=1)",
            "np.ptp(torch.tensor(logits).softmax(1).numpy(), axis=1)",
            "follow the stakes",
        ),
        ("logits.min(axis=1)", "np.sort(logits)[:, -2]", "follow the stakes"),
        ("logits[drawn].argmax", "logits.argmax", "same draw"),
        ("logits[drawn].argmax(axis=1)", "logits[drawn]", "one action for each state"),
        ("return states,", "return states[drawn],", "draws afresh"),
        ("return states,", "return", "two things"),
    ],
    "check_neighbours": [
        (".masked_fill(same_moment, torch.inf)", "", "its own neighbour"),
        ("<= 30", "== 0", "choose each other"),
        (" & (abs(times[:, None] - times) <= 30)", "", "whole episode"),
        ("(episode_ids[:, None] == episode_ids) & ", "", "within an episode"),
        (" & ", " | ", "Either is enough"),
        ("abs(times[:, None] - times)", "times[:, None] - times", "only earlier"),
        ("abs(times[:, None] - times)", "times - times[:, None]", "only later"),
    ],
    "check_occlusion_map": [
        ("total / covers", "total", "That is the sum"),
        ("total / covers", "total / window**2", "at the edge"),
        ("total / covers", "(total / covers).T", "swapped"),
        ("state.copy()", "state", "changes `state`"),
        ("state.copy()", "hidden if covers.any() else state.copy()", "fresh copy"),
        ("abs(score(hidden) - unmasked)", "unmasked - score(hidden)", "absolute"),
        ("abs(score(hidden) - unmasked)", "score(hidden) - unmasked", "absolute"),
        ("abs(score(hidden) - unmasked)", "score(hidden)", "score itself"),
        ("hidden[:, rows", "hidden[-1, rows", "last frame only"),
        ("hidden[:, rows", "hidden[0, rows", "first frame only"),
        ("total[rows, columns] +=", "total[rows, columns] =", "overwrites"),
        (WINDOW, "slice(top, top + window), slice(left, left + window)", "Clip the start"),
        (WINDOW, "(slice(max(at, 0), max(at, 0) + window) for at in (top, left))", "slides inside"),
    ],
    "check_removals": [
        ("np.argsort(-terms)", "np.argsort(-similarities * weights[action])", "to the rival"),
        ("np.argsort(-terms)", "np.argsort(weights[rival] - weights[action])", "weight alone"),
        ("np.argsort(-terms)", "np.argsort(-abs(terms))", "signed term"),
        ("return removed", "return removed[:-1]", "too soon"),
        ("return removed", "return len(removed)", "number of removals"),
    ],
    "check_area": [
        (" + 0.5 * ties", "", "as a loss"),
        ("0.5 * ties", "ties", "as a win"),
        ("] > when_right", "] < when_right", "reversed"),
        ("np.mean(wins", "np.sum(wins", "number of wins"),
        ("wins + 0.5 * ties", "when_wrong > when_right", "every pair"),
    ],
    "check_intervention": [
        ("states.copy(), states.copy()", "states, states", "changes `states`"),
        ("with_on, with_off = states.copy(), ", "with_on = with_off = ", "two names"),
        ("with_on[:, :, area]", "with_on[:, -1, area]", "every frame"),
        ("with_on[:, :, area]", "with_on[:, :, ~area]", "nothing else"),
        ("predict(with_off)", "predict(states)", "may be on already"),
        ("predict(with_on)", "predict(states)", "may be off already"),
        (" != ", " == ", "stay the same"),
        ("np.mean(", "np.sum(", "number of changes"),
    ],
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
    "check_reliance": [
        ("screens.copy()", "screens", "make a copy"),
        ("np.mean(", "np.sum(", "number of changes"),
        ("!=", "==", "stay the same"),
        (HIDE, "hidden[:, y0:y1, x0:x1] = 0", "black"),
    ],
    "check_delay": [
        (FIRST, "int(np.argmax(shares))", "matters most"),
        ("used[0]", "used[-1]", "oldest"),
        ("else 0", "else len(shares)", "not late"),
    ],
    "check_mistakes": [
        (EXACT, "epsilon", "without compounding"),
        (EXACT, "t * epsilon", "the bound"),
        ("range(1, steps + 1)", "range(steps)", "from 1"),
        ("range(1, steps + 1)", "[steps]", "any mistake"),
    ],
    "check_members": [
        (".masked_fill(foreign, torch.inf)", "", "another action"),
        ("!=", "==", "reversed"),
        (", minlength=len(prototype_actions)", "", "its zero"),
    ],
}

# Right answers that are written in another way than the solution.
VARIANTS = [
    (
        "check_fidelity",
        "np.mean(chosen == actions)",
        "sum(map(np.equal, chosen, actions)) / len(actions)",
    ),
    (
        "check_flip_points",
        "np.flatnonzero(changed & same_episode) + 1",
        "[i + 1 for i in range(len(changed)) if changed[i] and same_episode[i]]",
    ),
    (
        "check_state",
        "frames[np.maximum(np.arange(step - 3, step + 1), first)]",
        "np.stack([frames[max(first, step - back)] for back in (3, 2, 1, 0)])",
    ),
    (
        "check_quadruplet_loss",
        "(anchor - far).square().sum(dim=1)",
        "(far - anchor).norm(dim=-1) ** 2",
    ),
    ("check_evidence", "(prototypes - z).norm(dim=1)", "torch.cdist(z[None], prototypes)"),
    ("check_projection", "distances.argmin(dim=1)", "list(distances.argmin(dim=1))"),
    ("check_typical", "int(members[distances.argmin()])", "members[distances.argmin()]"),
    ("check_viper_round", "[states, play(tree)]", "[play(tree), states]"),
    (
        "check_viper_round",
        "generator.choice(len(states), size=len(states), p=gaps / gaps.sum())",
        "np.repeat(range(len(gaps)), generator.multinomial(len(gaps), gaps / gaps.sum()))",
    ),
    ("check_occlusion_map", "state.copy()", "state.astype(float)"),
    (
        "check_recording",
        "return pictures, actions,",
        "return np.stack(pictures), np.array(actions),",
    ),
]


@pytest.mark.parametrize(
    ("check", "old", "new", "words"),
    [(check, *mistake) for check, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_mistake_is_named(check, old, new, words):
    assert words in exercises()[check].diagnosis(old, new)


@pytest.mark.parametrize(("check", "old", "new"), VARIANTS)
def test_another_right_answer_passes(check, old, new):
    assert exercises()[check].edited(old, new) == (True, "Correct.")

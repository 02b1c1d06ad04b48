"""A folder of frames and a table, as people save them."""

import csv
import io
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image
from readers.play import SMALL, Play, assert_reads_as, make_play, warnings_of

from protox_lib.importers.recordings import read_demos
from protox_lib.runtime.errors import ProtoxError

PLAY = make_play()
BY_CHANCE = np.random.default_rng(0).permutation(9999)[:24]
ROWS = [f"{step}.png,{PLAY.actions[step]},{PLAY.ids[step]}" for step in range(24)]


def write(folder, rows=ROWS, header="frame,action,episode", name="actions.csv"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("\n".join([header, *rows]) + "\n")
    return folder


@pytest.fixture
def folder(tmp_path):
    PLAY.save_frames(tmp_path / "play")
    return tmp_path / "play"


@pytest.mark.parametrize("seed", range(40))
def test_any_mixture_of_table_habits(seed, folder):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    frame = pick("{}", "{}.0", "{:04}", "{}.png", "{}.PNG", "frames/{}.png", ".\\frames\\{}.png")
    actions = pick("012", ["0.0", "1,0", "2.00"], ["Down", "état, haut", "None"])
    marker, values = pick(
        ("Episode", PLAY.ids + 9),
        ("episode id", [f"game {episode + 9}" for episode in PLAY.ids]),
        ("done", np.where(PLAY.ends, "TRUE", "FALSE")),
        ("episode_start", np.where(PLAY.starts, "1", "")),
    )
    order = pick(range(24), sorted(range(24), key=str), random.permutation(24))
    header = [pick("frame", "Frame ID", " FILE "), pick("action", "ACTION "), marker, "notes"]
    rows = [
        [frame.format(step), actions[PLAY.actions[step]], values[step], pick("", 'a; "b",\nc')]
        for step in (range(24) if "png" in frame.lower() else order)
    ]
    columns = random.permutation(4)
    rows = [[row[at] for at in columns] + [""] * (seed % 2) for row in [header, *rows]]
    rows.insert(random.integers(1, 24), pick([], ["", "", ""], rows[0]))
    title = pick([], [["Actions"], []], [["My action log, day 2", ""]], [["sep=;"]])
    text = io.StringIO()
    style = {"delimiter": pick(",", ";", "\t"), "lineterminator": pick("\n", "\r\n", "\r")}
    csv.writer(text, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), **style).writerows(
        title + rows
    )
    table = folder / pick("actions.csv", "Log.TSV", "log.txt")
    encoding = pick("utf-8", "utf-8-sig", "utf-16", "cp1252")
    table.write_bytes(text.getvalue().encode(encoding))
    (folder / "README.txt").write_text("Each row has the action that I took.\n")

    options = replace(SMALL, action_names=tuple(actions)) if actions[0] == "Down" else SMALL
    if encoding == "cp1252":
        options = replace(options, encoding=encoding)
    inspection = assert_reads_as(pick(folder, table), PLAY, options)
    assert not any("left out" in warning for warning in inspection.warnings)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("ep{episode}/{time}.png", "episode,frame,action", "{episode},{time},{action}"),
        ("ep{episode}_{time}.png", "episode,frame,action", "{episode},{time},{action}"),
        ("ep{episode}/{time}.png", "image,action", "ep{episode}/{time}.png,{action}"),
        ("shot_{step:03}.bmp", "frame action episode", "{step}  {action} {episode}"),
        ("{step}.png", "# action,episode", "{action},{episode}"),
        ("f/{step}.png", "shot,action,episode", "C:\\Users\\me\\f\\{step}.png,{action},{episode}"),
    ],
)
def test_ways_to_name_frames(tmp_path, name, header, row):
    PLAY.save_frames(tmp_path, name)
    times = np.arange(24) - np.searchsorted(PLAY.ids, PLAY.ids)
    steps = zip(range(24), times, PLAY.ids, PLAY.actions, strict=True)
    rows = [row.format(step=s, time=t, episode=e, action=a) for s, t, e, a in steps]
    assert_reads_as(write(tmp_path, rows, header), PLAY)


def test_a_table_in_a_folder_of_its_own(folder):
    assert_reads_as(write(folder, [f"../frames/{row}" for row in ROWS], name="log/a.csv"), PLAY)


def test_a_column_of_steps_outranks_the_names(tmp_path):
    replace(PLAY, frames=PLAY.frames[::-1]).save_frames(tmp_path)
    rows = [f"{step},{23 - step}.png,{PLAY.actions[step]},{PLAY.ids[step]}" for step in range(24)]
    assert_reads_as(write(tmp_path, rows[::-1], "step,file,action,episode"), PLAY)


@pytest.mark.parametrize(
    ("row", "lose_image", "warning"),
    [
        ([], False, "no row: 1 ('5.png')"),
        ([], True, "jump 1 times"),
        (["5.png,,0"], False, "action is missing: 1"),
        ([",1,0"], False, "image is missing: 1, from line 7"),
        ([ROWS[5]], True, "image is missing: 1, from line 7"),
    ],
)
def test_no_state_reaches_across_a_missing_step(folder, row, lose_image, warning):
    if lose_image:
        (folder / "frames/5.png").unlink()
    skipping = replace(SMALL, blank_action="skip")
    demos, inspection = read_demos(write(folder, ROWS[:5] + row + ROWS[6:]), skipping)
    assert warning in " ".join(inspection.warnings)
    np.testing.assert_array_equal(demos.actions, np.delete(PLAY.actions, 5))
    np.testing.assert_array_equal(demos.episode_ids, np.delete(PLAY.ids, 5))
    np.testing.assert_array_equal(demos.motion(6), PLAY.frames[[6, 6, 6, 7]])
    assert demos.times[4:7].tolist() == [4, 6, 7] and demos.times[11] == 0


SECONDS = np.cumsum(np.random.default_rng(0).uniform(0.05, 0.1, 24)) + 59  # into the next minute
SECONDS[8:] += 9
DATES = [datetime(2024, 5, 1, 12) + timedelta(seconds=second) for second in SECONDS]


@pytest.mark.parametrize(
    ("names", "times"),
    [
        ([f"{date:centre_%Y_%m_%d_%H_%M_%S_%f}"[:-3] for date in DATES], [""] * 24),
        ([round(1.7e9 + second, 2) for second in SECONDS], [""] * 24),
        (
            [f"{x * 1000 + 1.7e12:.0f}_key{at % 3}" for at, x in enumerate(SECONDS)],
            [0] * 24,
        ),
        (range(24), DATES),
    ],
)
def test_a_pause_is_a_gap(tmp_path, names, times):
    write_named(tmp_path, [f"{name}.png" for name in names], "file,action,timestamp", times)
    demos, _ = read_demos(tmp_path, SMALL)
    assert (demos.stacks[:, 0] == demos.stacks[:, -1]).nonzero()[0].tolist() == [0, 8]


@pytest.mark.parametrize("blank", ["", "null"])
def test_the_user_says_what_a_blank_action_is(folder, blank):
    names = np.array(["left", blank, "right"])[PLAY.actions]
    write(folder, map("{}.png,{},{}".format, range(24), names, PLAY.ids))
    with pytest.raises(ProtoxError, match=r"blank at .* on line \d.*--blank-action"):
        read_demos(folder)
    assert_reads_as(folder, PLAY, replace(SMALL, blank_action="noop"))


@pytest.mark.parametrize("mark", [",", ";", "\t", " "])
def test_a_table_with_no_header(folder, mark):
    (folder / "log.csv").write_text("\n".join(ROWS).replace(",", mark))
    assert_reads_as(folder, PLAY, replace(SMALL, action_key="column 2", episode_key="column 3"))


def test_long_lines_are_read_whole(folder):
    others = "".join(f'"sensor {at:0100}",' for at in range(1200))
    rows = ["x" * 140_000 + "," * 1200 + row for row in ROWS]
    assert_reads_as(write(folder, rows, others + "frame,action,episode"), PLAY)


def test_spellings_of_one_name_are_one_action(folder):
    names = ["été", "ÉTÉ", "e\u0301te\u0301", "été.", "été\0", "up", "ｕｐ", "UP"] * 3
    demos, _ = read_demos(write(folder, map("{},{}".format, range(24), names), "frame,action"))
    assert demos.actions.tolist() == [1, 1, 1, 1, 1, 0, 0, 0] * 3


def test_a_blank_among_frame_numbers_costs_one_step(folder):
    rows = [f"{'' if step == 5 else step},{step % 2}" for step in range(24)]
    assert read_demos(write(folder, rows, "frame,action"))[1].steps == 23


def test_a_failed_formula_starts_no_episode(folder):
    rows = [*ROWS[:5], f"5.png,{PLAY.actions[5]},#REF!", *ROWS[6:]]
    assert_reads_as(write(folder, rows), PLAY)


@pytest.mark.parametrize("form", ["{}", "game {}"])
@pytest.mark.parametrize("junk", [["inf"], ["-Infinity"] * 2, ["?", "###"], ["oops"], ["0.5"]])
def test_junk_among_the_ids_is_named(folder, form, junk):
    ids = [form.format(episode) for episode in PLAY.ids]
    ids[4 : 4 + len(junk)] = junk
    with pytest.raises(ProtoxError, match="Line 6 .* no episode's id"):
        read_demos(write(folder, map("{}.png,{},{}".format, range(24), PLAY.actions, ids)))


@pytest.mark.parametrize("ids", [["1", "warm-up", "3"], "abc"])
def test_an_episode_may_have_a_name(folder, ids):
    rows = [f"{step}.png,{PLAY.actions[step]},{ids[PLAY.ids[step]]}" for step in range(24)]
    assert_reads_as(write(folder, rows), PLAY)


def test_a_repeated_row_counts_once(folder):
    assert_reads_as(write(folder, ROWS + ROWS[3:4]), PLAY)
    assert "repeat an earlier row" in warnings_of(folder)


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("frame,key,episode", ROWS, "--action-key"),
        (ROWS[0], ROWS[1:], "no header.*column 1"),
        ("frame,action,action", ROWS, "--action-key"),
        ("frame,action,episode", [], "empty"),
        ("frame,action,episode", [*ROWS, "0.png,9,0"], "Lines 2 and 26.*two actions"),
        ("frame,action,episode", [*ROWS[:3], "3.png,left,fire,0"], "Line 5.*4 cells"),
        ("frame,action,episode", ['0.png,"1,0', *ROWS[1:]], "line 2 is never closed"),
        ("frame,action,done", ROWS, "Line 19.*'2' under 'done'"),
        ("frame,action", [f"{step + 1},1" for step in range(24)], "count from 0"),
        ("frame,action", [f"{step}.jpg,1" for step in range(24)], "images of 24.*missing"),
        ("frame,action", [f"{step},0.5" for step in range(24)], "continuous"),
        ("score,action", ["1,1"] * 20, "20 rows.*24 images.*--frame-key"),
    ],
)
def test_faults_are_named(folder, header, rows, message):
    with pytest.raises(ProtoxError, match=message):
        read_demos(write(folder, rows, header))


@pytest.mark.parametrize("cell", ["(0.5)", "0.5-", "inf", "about 1"])
def test_a_control_that_is_no_number_is_named(folder, cell):
    rows = [f"{at},{cell if at == 3 else at % 2},0" for at in range(24)]
    with pytest.raises(ProtoxError, match="Line 5 .* under 'steer'"):
        read_demos(write(folder, rows, "frame,steer,gas"))


def test_columns_of_ticks_numbers_and_words_combine(folder):
    def counts(cells):
        rows = [f"{at},{cells[at % 4]}" for at in range(24)]
        options = replace(SMALL, action_key="a,b", blank_action="skip")
        return read_demos(write(folder, rows, "frame,a,b"), options)[1].action_counts

    assert counts(["x,0", ",1", "x,1", "x,"]) == {"b": 6, "a": 6, "a+b": 6}
    assert counts(["up,on", "on,up"] * 2) == {"a=on+b=up": 12, "a=up+b=on": 12}


def test_a_folder_needs_exactly_one_table(folder):
    with pytest.raises(ProtoxError, match="no table"):
        read_demos(folder)
    with pytest.raises(ProtoxError, match="'actions.csv', 'more.csv'. Give the path of one"):
        read_demos(write(write(folder), name="more.csv"))


def test_odd_images_are_named(folder):
    path = write(folder) / "frames/7.png"
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ProtoxError, match="7.png is missing, truncated"):
        read_demos(folder)
    Image.new("RGB", (30, 30)).save(path)
    with pytest.raises(ProtoxError, match="7.png is 30 by 30"):
        read_demos(folder)


@pytest.mark.parametrize("mode", ["P", "RGBA", "LA", "I;16"])
def test_image_modes(tmp_path, mode):
    grey = replace(PLAY, frames=PLAY.frames[..., :1])
    for step, frame in enumerate(grey.frames[..., 0]):
        image = Image.fromarray(frame * np.uint16(257) if mode == "I;16" else frame)
        image.convert(mode).save(tmp_path / f"{step}.png")
    assert_reads_as(write(tmp_path), grey)


def test_atari_head(tmp_path):
    play = make_play(lengths=[24])
    play.save_frames(tmp_path, "52_RZ_24_Aug-10/RZ_24_{step}.png")
    make_play(1).save_frames(tmp_path, "53_RZ_24_Aug-11/RZ_24_{step}.png")
    play.actions *= 5
    gazes = ["null", "80.1,99.0", "1.5,2.5,3.5,4.5"] * 8
    rows = [f"RZ_24_{s},null,null,51,0,{play.actions[s]},{gazes[s]}" for s in range(24)]
    header = "frame_id,episode_id,score,duration(ms),unclipped_reward,action,gaze_positions"
    write(tmp_path, rows, header, "52_RZ_24_Aug-10.txt")
    counts = assert_reads_as(tmp_path, play).action_counts
    assert (len(counts), counts["NOOP"], counts["DOWN"], counts["UPFIRE"]) == (18, 8, 8, 8)

    write(tmp_path, [*rows[:-1], "RZ_24_23" + ",null" * 6], header, "52_RZ_24_Aug-10.txt")
    assert read_demos(tmp_path)[1].steps == 23


def write_named(folder, names, header="file,action,episode", extra=PLAY.ids, order=range(24)):
    for name, frame in zip(names, PLAY.frames, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        Image.fromarray(frame).save(folder / name)
    return write(folder, [f"{names[at]},{PLAY.actions[at]},{extra[at]}" for at in order], header)


@pytest.mark.parametrize(
    "names",
    [
        [f"{round(1700000000 + step * 0.07, 2)}.png" for step in range(24)],
        [f"shot_{number}.png" for number in BY_CHANCE],
        [f"{step:04}_{action}.png" for step, action in enumerate(PLAY.actions)],
        [f"{a}/{sum(PLAY.actions[:step] == a)}.png" for step, a in enumerate(PLAY.actions)],
    ],
)
def test_names_do_not_overrule_the_rows(tmp_path, names):
    assert_reads_as(write_named(tmp_path, names), PLAY)
    unmarked = write_named(tmp_path, names, "file,action,score")
    assert_reads_as(unmarked, replace(PLAY, ids=PLAY.ids * 0))


@pytest.mark.parametrize("form", ["17000000{:02}.5", "2024-05-01 12:00:{:02}.250", '"{},25"'])
def test_a_column_of_times_gives_the_order(tmp_path, form):
    names, times = [f"{'abc'[at % 3]}{at}.png" for at in range(24)], map(form.format, range(24))
    order = np.random.default_rng(0).permutation(24)
    write_named(tmp_path, names, "file,action,timestamp", list(times), order)
    assert_reads_as(tmp_path, replace(PLAY, ids=PLAY.ids * 0))


@pytest.mark.parametrize("times", [400 - np.arange(24) // 5, np.random.default_rng(0).random(24)])
def test_a_countdown_or_a_duration_gives_no_order(tmp_path, times):
    write_named(tmp_path, [f"{at}.png" for at in range(24)], "file,action,time", times)
    assert_reads_as(tmp_path, replace(PLAY, ids=PLAY.ids * 0))


@pytest.mark.parametrize("order", [sorted(range(24), key=str), range(24)[::-1]])
def test_the_user_says_whether_names_or_rows_give_the_order(tmp_path, order):
    write_named(tmp_path, [f"{at}.png" for at in range(24)], "file,action,score", order=order)
    with pytest.raises(ProtoxError, match="--order 'file'.*--order rows"):
        read_demos(tmp_path)
    assert_reads_as(tmp_path, replace(PLAY, ids=PLAY.ids * 0), replace(SMALL, order="file"))
    play = Play(PLAY.frames[order], PLAY.actions[order], PLAY.ids * 0)
    assert_reads_as(tmp_path, play, replace(SMALL, order="rows"))


def test_times_give_the_order_of_a_table_that_is_sorted_by_name(tmp_path):
    numbers, play = BY_CHANCE, replace(PLAY, ids=PLAY.ids * 0)
    names, times = [f"{number}.png" for number in numbers], np.arange(24) / 4
    write_named(tmp_path, names, "file,action,timestamp", times, numbers.argsort())
    assert_reads_as(tmp_path, play)
    write_named(tmp_path, names, "file,action,time", times, numbers.argsort())  # or durations?
    with pytest.raises(ProtoxError, match="--order 'time'"):
        read_demos(tmp_path)
    assert_reads_as(tmp_path, play, replace(SMALL, order="time"))


def test_names_that_give_no_order_are_not_paired_with_rows(tmp_path):
    names = [f"{number}.png" for number in BY_CHANCE]
    with pytest.raises(ProtoxError, match="cannot be paired"):
        read_demos(write(write_named(tmp_path, names), map(str, PLAY.actions), "action"))


def test_an_id_that_returns_is_a_new_episode(tmp_path):
    names = [f"{at}.png" for at in range(24)]
    assert_reads_as(write_named(tmp_path, names, extra=PLAY.ids % 2), PLAY)


def test_steps_that_start_again_mark_episodes(tmp_path):
    times = np.arange(24) - np.searchsorted(PLAY.ids, PLAY.ids)
    write_named(tmp_path, [f"{at}.png" for at in range(24)], "file,action,step", times)
    assert_reads_as(tmp_path, PLAY)


def test_a_folder_and_a_table_for_each_episode(tmp_path):
    PLAY.save_frames(tmp_path, "game {episode}/{time}.png")
    for episode in range(3):
        rows = [f"{at}.png,{a}" for at, a in enumerate(PLAY.actions[episode == PLAY.ids])]
        write(tmp_path, rows, "frame,action", f"game {episode}/log.csv")
    assert_reads_as(tmp_path, PLAY)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1251", ["влево", "вправо", "стоп"]), ("cp1252", ["arrêt", "droite", "gauche"])],
)
def test_a_code_page_must_be_named(folder, encoding, names):
    rows = (f"{at}.png,{names[PLAY.actions[at]]},{PLAY.ids[at]}\n" for at in range(24))
    (folder / "log.txt").write_text("frame,action,episode\n" + "".join(rows), encoding=encoding)
    with pytest.raises(ProtoxError, match="--encoding"):
        read_demos(folder)
    inspection = assert_reads_as(folder, PLAY, replace(SMALL, encoding=encoding))
    assert list(inspection.action_counts) == names


def test_notes_in_a_code_page_are_passed_over(folder):
    (folder / "notes.txt").write_text("Séance du matin", encoding="cp1252")
    assert_reads_as(write(folder), PLAY)

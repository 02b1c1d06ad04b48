"""Pictures that are turned, deep, transparent, in planes, or in a video."""

import unicodedata
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from readers.play import SMALL, assert_reads_as, make_play

from protox_lib.importers.recordings import ReadOptions, read_demos
from protox_lib.runtime.errors import ProtoxError

PLAY = make_play()


def write_log(folder, names=range(24), name="log.csv"):
    rows = map("{},{},{}\n".format, names, PLAY.actions, PLAY.ids)
    (folder / name).write_text("frame,action,episode\n" + "".join(rows), encoding="utf-8")
    return folder


@pytest.mark.parametrize(("layout", "axes"), [("whc", (2, 1, 3)), ("cwh", (3, 2, 1))])
def test_width_first(layout, axes):
    turned = PLAY.arrays(obs=PLAY.frames.transpose(0, *axes))
    assert_reads_as(turned, PLAY, replace(SMALL, layout=layout))


@pytest.mark.parametrize(
    ("count", "first"), [(4, False), (4, True), (6, False), (7, True), (10, False)]
)
def test_every_plane_shows_even_where_they_overlap(count, first):
    planes = np.zeros((2 * count + 1, 10, 10, count), bool)
    planes[:, 9, 2, 0] = True
    for plane in range(count):
        planes[plane, 4, 4, plane] = True  # alone, and then missing from among all the others
        planes[count + plane, 4, 4] = np.arange(count) != plane
    planes[-1, 4, 4] = True
    stored = np.moveaxis(planes, 3, 1).astype(np.float32) if first else planes
    arrays = {"obs": stored, "actions": np.arange(len(planes)) % 2}
    demos, inspection = read_demos(arrays, ReadOptions(depth=1))
    assert f"{count}-plane" in inspection.layout
    assert len(np.unique(demos.states[:], axis=0)) == len(planes)
    assert demos.states[0][0, 33:42, 33:42].max() > 100 and not demos.states[0][0, :30].any()


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize(("white", "given"), [(65535, None), (4095, None), (3000, (0, 3000))])
@pytest.mark.parametrize("colours", [1, 3])
def test_sixteen_bits(tmp_path, suffix, white, given, colours):
    play = replace(PLAY, frames=PLAY.frames[..., :colours])
    for step, frame in enumerate(play.frames):
        deep = (frame[..., ::-1] * (white / 255)).round().astype(np.uint16)
        cv2.imwrite(str(tmp_path / f"{step}.{suffix}"), deep)
    assert_reads_as(write_log(tmp_path), play, replace(SMALL, pixel_range=given))


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for step, frame in enumerate(PLAY.frames):
        Image.fromarray(np.rot90(frame, turns)).save(tmp_path / f"{step}.{suffix}", exif=exif)
    assert_reads_as(write_log(tmp_path), PLAY)


def test_what_is_transparent_shows_grey(tmp_path):
    hidden, seen = np.insert(PLAY.frames, 3, 255, axis=3), replace(PLAY, frames=PLAY.frames.copy())
    hidden[:, :, :9, 3], seen.frames[:, :, :9] = 0, 128
    assert_reads_as(PLAY.arrays(obs=hidden), seen)
    replace(PLAY, frames=hidden).save_frames(tmp_path)
    assert_reads_as(write_log(tmp_path), seen)
    assert_reads_as(PLAY.arrays(obs=np.insert(PLAY.frames, 3, 0, axis=3)), PLAY)


@pytest.mark.parametrize(("stored", "listed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents(tmp_path, stored, listed):
    PLAY.save_frames(tmp_path, unicodedata.normalize(stored, "été/séance_{step}.png"))
    names = [unicodedata.normalize(listed, f"été/séance_{step}.png") for step in range(24)]
    np.savez(tmp_path / "a.npz", **PLAY.arrays(obs=names))
    assert_reads_as(tmp_path / "a.npz", PLAY)
    assert_reads_as(write_log(tmp_path, names), PLAY)


def film(path, levels):
    """Each frame is red, at one of the levels."""
    codec = cv2.VideoWriter_fourcc(*{".avi": "MJPG"}.get(path.suffix, "mp4v"))
    video = cv2.VideoWriter(str(path), codec, 15, (48, 32))
    for level in levels:
        video.write(np.full((32, 48, 3), (0, 0, 20 + 9 * level), np.uint8))
    video.release()
    return path


def levels_of(source):
    demos, _ = read_demos(source, replace(SMALL, colour=True))
    pictures = np.array([demos.picture(step)[..., 0].mean() for step in range(len(demos))])
    np.testing.assert_allclose(pictures, demos.states[:][:, -3].mean(axis=(1, 2)), atol=1)
    return np.round((pictures - 18.5) / 9).tolist(), demos


@pytest.mark.parametrize("name", ["play.mp4", "play.avi", "screen.mkv"])
@pytest.mark.parametrize("numbers", [range(24), range(1, 25)])
def test_a_video_and_a_table(tmp_path, name, numbers):
    video = film(write_log(tmp_path, numbers, "play.csv") / name, range(24))
    for source in tmp_path, video, tmp_path / "play.csv":
        levels, demos = levels_of(source)
        assert levels == list(range(24))
        assert (demos.actions == PLAY.actions).all() and (demos.episode_ids == PLAY.ids).all()


def test_a_video_for_each_episode_with_a_row_for_every_other_frame(tmp_path):
    for name, levels in ("9", range(12)), ("10", range(12, 24)):
        film(tmp_path / f"{name}.mp4", levels)
        rows = "".join(f"{at},{at % 4}\n" for at in range(0, 12, 2))
        (tmp_path / f"{name}.csv").write_text("frame,action\n" + rows)
    levels, demos = levels_of(tmp_path)
    assert levels == list(range(0, 24, 2)) and demos.episode_ids.tolist() == [0] * 6 + [1] * 6


@pytest.mark.parametrize("frames", [20, 23, 26])
def test_a_video_of_another_length(tmp_path, frames):
    film(write_log(tmp_path) / "play.mp4", range(frames))
    with pytest.raises(ProtoxError, match=f"play.mp4 has {frames} frames, and log.csv has 24 rows"):
        read_demos(tmp_path)


def test_a_playlist_is_not_followed_and_a_video_needs_a_table(tmp_path):
    with pytest.raises(ProtoxError, match="no table of actions"):
        read_demos(film(tmp_path / "other.mp4", range(24)))
    (tmp_path / "log.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(ProtoxError, match="no frame of log.mp4 can be decoded"):
        read_demos(write_log(tmp_path))


def test_an_array_of_frames_and_a_table(tmp_path):
    np.save(tmp_path / "frames.npy", PLAY.frames)
    assert_reads_as(write_log(tmp_path), PLAY)

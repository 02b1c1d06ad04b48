"""Draw the README's picture: `.venv/bin/python book/_readme/picture.py`. Needs Chromium."""

import io
import os
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import protox_lib as px
from protox_lib.viz.explanation import explanation_html


def tour_explanation() -> str:
    """The first test step at which the ball is near the expert's paddle and it moves up."""
    demos = px.load_demos("pong", split="test")
    explainer = px.load_explainer("pong")
    opening = demos.subset(slice(300))
    moves_up = opening.actions == demos.action_names.index("RIGHT")
    step = int(np.flatnonzero((opening.true_state["ball_x"] > 100) & moves_up)[0])
    explanation = explainer.explain(demos.states[step], picture=demos.picture(step))
    return explanation_html(explainer, explanation).html


def screenshot(html: str) -> Image.Image:
    """The explanation's panel, as a browser draws it."""
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if chromium is None:
        raise SystemExit("Chromium was not found. Install it, or set CHROMIUM to its path.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 860, "height": 700}, device_scale_factor=2)
        page.set_content(html)
        return Image.open(io.BytesIO(page.locator(".px-panel").screenshot()))


if __name__ == "__main__":
    picture = screenshot(tour_explanation()).convert("RGB")
    # A palette keeps the file small, and this method keeps the ball's rare colours.
    picture = picture.quantize(256, Image.Quantize.MAXCOVERAGE)
    picture.save(Path(__file__).with_name("explanation.png"), optimize=True)

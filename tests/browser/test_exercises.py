"""On the built pages: questions answer without a kernel, solutions are folded, the front plays."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

SITE = Path(os.environ.get("BOOK_HTML", Path(__file__).parents[2] / "_build" / "html"))
PATIENCE = 120_000  # milliseconds


@pytest.fixture
def open_page(visit, unavailable):
    if not (SITE / "index.html").exists():
        unavailable(f"No book in {SITE}: run `make book`.")
    return lambda name, **options: visit(SITE / "book" / f"{name}.html", **options).page


def test_a_question_answers_the_chosen_option_only_and_needs_no_script(open_page):
    options = open_page("tour", java_script_enabled=False).locator("details.option")

    def feedback():
        return [each.inner_text() for each in options.locator("strong").all() if each.is_visible()]

    assert feedback() == []
    options.first.locator("summary").click()
    assert feedback() == ["No."]
    options.last.locator("summary").press("Enter")
    assert feedback() == ["No.", "Yes."]


def test_a_solution_is_folded_until_it_is_asked_for(open_page):
    page = open_page("tour")
    solution = page.locator(".tag_solution pre", has_text="def my_fidelity")
    assert page.locator(".tag_blank").is_visible() and not solution.is_visible()
    page.get_by_text("Show the solution").click()
    expect(solution).to_be_visible(timeout=PATIENCE)


def test_the_front_page_plays_unless_the_reader_wants_less_motion(open_page):
    moving = open_page("index").locator(".px-player")
    expect(moving.get_by_role("slider")).not_to_have_value("0", timeout=PATIENCE)

    still = open_page("index", reduced_motion="reduce")
    still.evaluate(
        "async () => { for (let i = 0; i < 5; i++) await new Promise(requestAnimationFrame) }"
    )
    assert still.locator('[data-part="play"]').inner_text() == "Play"

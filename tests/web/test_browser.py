import csv
import itertools
import math

import numpy as np
import pytest

MARKUP = "</script><script>document.title='ran'</script><b id=made>&amp;<!--"


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def write_table(workdir, rows):
    with (workdir / "notes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "group", "text"), *rows])


def test_markup_in_a_document_id_label_word_or_group_stays_text(make_model, open_report, workdir):
    make_model(words=["money", MARKUP, "bank", "river", "stream"], labels=[MARKUP, "water"])
    write_table(workdir, [(MARKUP, MARKUP, f"money {MARKUP} bank"), ("b", "c", "river stream")])
    page = open_report("notes.csv --by group --excerpts")
    for place in ("#label", "#topics", "#words", "#groups", "blockquote", "figcaption"):
        assert MARKUP in "".join(texts(page, place)), place
    assert page.locator("#made").count() == 0
    assert page.title() == "model.topics: topic report"


def test_highlights_follow_the_context_even_after_an_emoji(make_model, open_report, workdir):
    make_model()
    write_table(
        workdir, [("a", "", "😀 Money and a loan from the bank."), ("b", "", "A river bank stream")]
    )
    page = open_report("notes.csv --excerpts")
    assert texts(page, "mark") == ["Money", "loan", "bank"]
    page.click("#map g >> nth=1")
    assert texts(page, "mark") == ["river", "bank", "stream"]


def test_words_that_the_input_lacks_qualify_coherence_and_are_no_fault_of_a_topic(
    make_model, open_report, workdir
):
    make_model()
    write_table(workdir, [("a", "", "money loan bank river")])
    page = open_report("notes.csv")
    assert "lack 1 of its top words" in page.inner_text("#figures")
    assert "no warnings" in page.inner_text("header")


def test_the_keyboard_reaches_topics_the_slider_and_search(make_model, open_report):
    make_model()
    page = open_report()
    for key in ("Tab", "Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert texts(page, "#label") == ["subject 1"]
    for key in ("Tab", "End"):
        page.keyboard.press(key)
    assert texts(page, "#words .name") == ["bank", "river", "stream"]
    page.keyboard.press("Home")
    assert texts(page, "#words .name")[-1] == "bank"
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.input_value("#search") == "bank"


def test_search_shows_how_a_word_is_shared(make_model, open_report):
    make_model()
    page = open_report()
    page.fill("#search", " BANK")
    assert texts(page, "#topics .figure") == ["58%", "42%"]
    page.fill("#search", "rivers")
    assert texts(page, "#topics .name") == texts(page, "#label") == ["subject 1"]
    page.fill("#search", "constructor")
    assert "no such word" in page.inner_text("#found")
    assert texts(page, "#topics .figure") == ["64.0%", "36.0%"]


@pytest.mark.parametrize("sizes", [[1], [1, 2], [1, 3, 2, 0], [1] * 15])
def test_few_duplicate_or_empty_topics_draw_with_their_numbers(make_model, open_report, sizes):
    make_model(np.outer([500, 400, 300, 200, 100], sizes))
    page = open_report()
    order = sorted(range(len(sizes)), key=lambda topic: -sizes[topic])
    assert texts(page, "#topics .number") == list(map(str, order))
    assert texts(page, "#topics .name") == [f"subject {topic}" for topic in order]
    assert ("repeats topic 0" in page.inner_text("#warnings")) == (len(sizes) > 1)
    assert_circles_are_apart(page, len(sizes))
    assert page.locator("#curve circle").count() == 2


def test_two_hundred_topics_draw_in_a_small_page(make_model, open_report, workdir):
    weights = np.random.default_rng(0).dirichlet(np.full(3000, 0.02), 200).T * 5000
    make_model(weights, [f"w{word}" for word in range(3000)])
    page = open_report()
    assert_circles_are_apart(page, 200)
    assert page.locator("*").count() < 3000
    assert (workdir / "report.html").stat().st_size < 1_000_000


def test_nothing_sticks_out_on_a_phone(make_model, open_report, workdir):
    make_model(labels=["long" * 40, "water"])
    write_table(workdir, [("i" * 90, 2020, "money " + "x" * 200), ("b", 2021, "river loan")])
    page = open_report("notes.csv --by group --excerpts")
    page.set_viewport_size({"width": 340, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert texts(page, "#timeline text")[-2:] == ["2020", "2021"]
    assert page.locator("#timeline .band").count() == 0  # with one document a year
    assert texts(page, "#more .figure") == ["99.0%", "50.0%"]


@pytest.mark.parametrize("width", [340, 800, 1400])
def test_the_timeline_is_drawn_to_scale_for_each_topic(make_model, open_report, workdir, width):
    make_model()
    years = {2001: ["money"] * 6, 2002: ["money", "river"] * 3, 2011: ["river"] * 6}
    write_table(workdir, [("", year, word) for year in years for word in years[year]])
    page = open_report("notes.csv --by group")
    page.set_viewport_size({"width": width, "height": 800})
    for topic, shares in enumerate([(0.99, 0.5, 0.01), (0.01, 0.5, 0.99)]):
        page.click(f"#coherence [data-topic='{topic}']")
        grid = page.locator("#timeline .grid").evaluate("e => e.getBoundingClientRect().toJSON()")
        assert texts(page, "#timeline .series text")[-1] == "100%"
        dots = page.locator("#timeline circle").all()
        for dot, across, share in zip(dots, (0, 0.1, 1), shares, strict=True):
            box = dot.bounding_box()
            x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            assert x == pytest.approx(grid["left"] + across * grid["width"], abs=1)
            assert y == pytest.approx(grid["bottom"] - share * grid["height"], abs=1)
            assert f": {share:.1%} (" in dot.text_content()
        assert page.locator("#timeline .axis:visible").count() == 1
        assert page.locator("#coherence .selected").get_attribute("data-topic") == str(topic)


def test_timelines_add_little_to_a_page_of_two_hundred_topics(make_model, run, workdir):
    weights = np.random.default_rng(0).dirichlet(np.full(3000, 0.02), 200).T * 5000
    make_model(weights, [f"w{word}" for word in range(3000)])
    write_table(workdir, [("", 2000 + row % 24, f"w{row} w{row + 1}") for row in range(240)])
    run("report notes.csv --by group -o report.html")
    assert (workdir / "report.html").stat().st_size < 1_000_000


def assert_circles_are_apart(page, count):
    circles = page.locator("#map circle").evaluate_all(
        "all => all.map(circle => ['cx', 'cy', 'r'].map(name => circle[name].baseVal.value))"
    )
    assert len(circles) == count
    assert all(r <= min(x, y) and max(x, y) <= 500 - r for x, y, r in circles)
    for one, other in itertools.combinations(circles, 2):
        assert math.dist(one[:2], other[:2]) >= one[2] + other[2]

"""Whole tasks in the report."""

import csv
import itertools
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import topictool
from tests.web.browsing import texts

MARKUP = "</script><script>document.title='ran'</script><b id=made>&amp;<!--<script>"
WORDS = ["health", "he", "heart", "civil", "war", "rights", "tax"]
WEIGHTS = [
    [20, 430, 300, 250],
    [900, 0, 0, 0],
    [0, 0, 0, 700],
    [0, 0, 90, 200],
    [400, 0, 300, 0],
    [0, 0, 0, 90],
    [0, 800, 0, 0],
]
LABELS = ["Armies", "Budget", "Secession", "Liberty"]


def write_table(workdir, rows):
    with (workdir / "notes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "group", "text"), *rows])


def shows(page, label):
    """The list and the view agree on the topic."""
    expect(page.locator("#label")).to_have_text(label)
    expect(page.locator("#topics label:has(:checked) .name")).to_have_text(label)


def saved(page, button):
    with page.expect_download() as started:
        page.click(button)
    return started.value.path()


def test_markup_in_a_document_id_label_word_or_group_stays_text(make_model, open_report, workdir):
    make_model(words=["money", MARKUP, "bank", "river", "stream"], labels=[MARKUP, "water"])
    write_table(workdir, [(MARKUP, MARKUP, f"money {MARKUP} bank"), ("b", "c", "river stream")])
    page = open_report("notes.csv --by group --excerpts")
    page.click("summary")
    for place in ("#label", "#topics", "#words", "table", "blockquote", "figcaption"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    page.click("#tab-map")
    expect(page.locator("#map")).to_contain_text(MARKUP)
    assert page.locator("#made").count() == 0
    assert page.title() == "model.topics: topic report"


def test_highlights_follow_the_context_even_after_an_emoji(make_model, open_report, workdir):
    make_model()
    write_table(
        workdir, [("a", "", "😀 Money and a loan from the bank."), ("b", "", "A river bank stream")]
    )
    page = open_report("notes.csv --excerpts")
    assert texts(page, "mark") == ["Money", "loan", "bank"]
    page.click("#topics label >> nth=1")
    assert texts(page, "mark") == ["river", "bank", "stream"]


def test_a_long_passage_can_be_read_in_full(make_model, open_report, workdir):
    make_model()
    write_table(workdir, [("a", "", text := "A loan of money. " + "And so on. " * 70 + "The end.")])
    page = open_report("notes.csv --excerpts")
    assert "The end" not in page.inner_text("blockquote")
    page.click("text=Read in full")
    expect(page.locator("blockquote")).to_have_text(text)


def test_words_that_the_input_lacks_qualify_coherence(make_model, open_report, workdir):
    make_model()
    write_table(workdir, [("a", "", "money loan bank river")])
    page = open_report("notes.csv")
    assert "lack 1 of its top words" in page.inner_text("#figures")
    assert page.inner_text("#tab-checks") == "Checks"


def test_back_reload_and_a_copied_address_keep_the_view(make_model, open_report, new_page):
    make_model(WEIGHTS, WORDS, LABELS)
    page = open_report(view="")
    page.click("#map [data-topic='2']")
    page.select_option("#sort", "name")
    page.click("#topics >> text=Liberty")
    page.fill("#relevance", "0.2")
    copy = new_page(page.url.partition("#")[0])
    copy.goto(page.url)
    page.goto("about:blank")
    page.go_back()
    shows(page, "Liberty")
    page.reload()
    for each in (page, copy):
        shows(each, "Liberty")
        assert texts(each, "#topics .name") == sorted(LABELS)
        assert each.input_value("#relevance") == "0.2"
    page.go_back()
    shows(page, "Secession")
    page.go_back()
    expect(page.locator("#sort")).to_have_value("size")
    page.go_back()
    expect(page.locator("#map")).to_be_visible()


@pytest.mark.parametrize(
    "view", ["view=topic&topic=99", "view=constructor&sort=x&show=theme-9", "%"]
)
def test_an_address_that_means_nothing_shows_the_map(make_model, open_report, view):
    make_model()
    page = open_report(view=view)
    expect(page.locator("#map")).to_be_visible()
    assert len(texts(page, "#topics .name")) == 2


def test_search_finds_names_several_words_and_where_a_word_is_most_used(make_model, open_report):
    make_model(WEIGHTS, WORDS, LABELS)
    page = open_report()
    page.locator("#search").press_sequentially("health")
    shows(page, "Budget")
    assert texts(page, "#topics .figure") == ["43%", "30%", "25%", "2%"]
    page.fill("#search", " Civil  WARS")
    shows(page, "Secession")
    assert texts(page, "#topics .name") == ["Secession"]
    page.fill("#search", "liberty")
    shows(page, "Liberty")
    page.fill("#search", "constructor")
    expect(page.locator("#found")).to_contain_text("no such word")
    page.click("#found >> text=All topics")
    expect(page.locator("#topics .name")).to_have_count(4)


def test_a_whole_task_needs_only_the_keyboard(make_model, open_report):
    make_model()
    page = open_report()
    expect(page.locator("#words")).to_be_visible()

    def press(*keys, until=None):
        for key in keys:
            page.keyboard.press(key)
        for _ in range(20 if until else 0):
            if page.evaluate("s => document.activeElement.matches(s)", until):
                return
            page.keyboard.press("Tab")
        assert not until

    press(until="#topics input")
    press("ArrowDown", until="#name")
    shows(page, "subject 1")
    press(*"Water", "Enter", until="#relevance")
    shows(page, "Water")
    press("End")
    expect(page.locator("#words .word")).to_have_text(["bank", "river", "stream"])
    press("Home")
    expect(page.locator("#words .word").last).to_have_text("bank")
    press("Tab", "Tab", "Tab", "Enter")
    assert page.input_value("#search") == "bank"


def test_names_typed_on_the_page_outlast_a_reload_and_reach_the_model(make_model, open_report, run):
    make_model(WEIGHTS, WORDS, LABELS)
    page = open_report()
    names = ['=War, "and" peace;', "Armies", "Secession", "-ve 税"]
    for topic, name in [(0, "budget"), (0, "topic 2"), (0, names[0]), (1, names[1]), (3, names[3])]:
        page.evaluate("k => document.getElementById(`topic-${k}`).click()", topic)
        page.fill("#name", name)
        page.click("#rename")
        assert ("already means" in page.inner_text("#status")) == (name not in names)
    page.reload()
    shows(page, names[3])
    run(f"label --from {saved(page, '#save-names')}")
    rows = run("topics --format jsonl").stdout.splitlines()
    assert [json.loads(row)["label"] for row in rows] == names
    assert open_report().locator("#save-names").count() == 0


def test_every_chart_is_saved_with_its_title(make_model, open_report, workdir):
    make_model()
    write_table(workdir, [("a", 2020, "money " * 3), ("b", 2021, "loan " * 3)])
    page, titles = open_report("notes.csv --by group"), []
    for view in ("topic", "map", "checks"):
        page.click(f"#tab-{view}")
        expect(page.locator(".chart svg").first).to_be_visible()
        for chart in range(page.locator(".chart").count()):
            drawing = ElementTree.parse(saved(page, f".chart button >> nth={chart}")).getroot()
            titles.append(" ".join(drawing.find("{*}title").itertext()))
            assert titles[-1].startswith(drawing.find("{*}text").text)
            assert len(drawing.findall("{*}svg//{*}text")) > 2
    topic = "Topic 0: subject 0."
    others = ["Themes and their topics", "Training perplexity by sweep"]
    assert titles == [
        f"{topic} Words",
        f"{topic} Share by group",
        f"{topic} Wording by group",
        *others,
    ]


@pytest.mark.parametrize("sizes", [[1], [1, 2], [1, 3, 2, 0], [1] * 15])
def test_few_duplicate_or_empty_topics_are_listed_mapped_and_filtered(
    make_model, open_report, sizes
):
    make_model(np.outer([500, 400, 300, 200, 100], sizes))
    page = open_report(view="")
    order = sorted(range(len(sizes)), key=lambda topic: -sizes[topic])
    assert texts(page, "#topics .name") == [f"subject {topic}" for topic in order]
    assert_tiles_are_apart(page, len(sizes))
    page.click("#tab-checks")
    assert ("repeats topic 0" in page.inner_text("#warnings")) == (len(sizes) > 1)
    page.select_option("#show", "warned")
    assert page.locator("#topics label").count() == page.locator("#warnings li").count()


@pytest.mark.parametrize("width", [360, 1400])
def test_a_map_of_a_hundred_topics_names_them_and_marks_junk(make_model, open_report, width):
    weights = np.random.default_rng(0).dirichlet(np.full(3000, 0.02), 100).T * 5000
    weights[:, 7] = 0
    make_model(weights, [f"w{word}" for word in range(3000)])
    page = open_report(view="")
    page.set_viewport_size({"width": width, "height": 800})
    page.reload()
    assert_tiles_are_apart(page, 100)
    assert page.locator("#map .theme").count() == 12
    assert page.locator("#map .junk").get_attribute("data-topic") == "7"
    assert sum(text.startswith("subject") for text in texts(page, "#map a text")) >= 95
    page.select_option("#show", "theme-0")
    assert page.locator("#topics label").count() == page.locator(".theme >> nth=0 >> a").count()


def test_two_hundred_topics_with_timelines_make_a_small_page(make_model, run, workdir):
    weights = np.random.default_rng(0).dirichlet(np.full(3000, 0.02), 200).T * 5000
    make_model(weights, [f"w{word}" for word in range(3000)])
    write_table(workdir, [("", 2000 + row % 24, f"w{row} w{row + 1}") for row in range(240)])
    run("report notes.csv --by group -o report.html")
    assert (workdir / "report.html").stat().st_size < 1_200_000


@pytest.mark.parametrize("view", ["topic", "map", "checks"])
def test_a_dark_phone_shows_it_all(make_model, open_report, workdir, view):
    make_model(labels=["long" * 40, "water"])
    write_table(workdir, [("i" * 90, 2020, "money " + "x" * 200), ("b", 2021, "river loan")])
    page = open_report("notes.csv --by group --excerpts", f"view={view}&topic=0")
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.reload()
    expect(page.locator("svg text").first).to_have_css("fill", "rgb(230, 235, 240)")
    expect(page.locator(".card").first).to_have_css("background-color", "rgb(27, 34, 43)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def assert_tiles_are_apart(page, count):
    expect(page.locator("#map rect")).to_have_count(count)
    corners = "b => [b.left, b.top, b.right, b.bottom]"
    boxes = page.locator("#map rect").evaluate_all(
        f"all => all.map(e => e.getBoundingClientRect()).map({corners})"
    )
    for one, other in itertools.combinations(boxes, 2):
        assert any(one[k] >= other[k + 2] or other[k] >= one[k + 2] for k in (0, 1))


def name_topic(page, topic, name):
    page.click(f"#topics label:has(#topic-{topic})")
    page.fill("#name", name)
    page.click("#rename")


def test_two_tabs_keep_each_other_s_names(make_model, open_report):
    make_model(WEIGHTS, WORDS, LABELS)
    first, second = open_report(), open_report()
    name_topic(first, 1, "Taxes")
    first.fill("#name", "Half typed")
    name_topic(second, 3, "Rights")
    expect(first.locator("#save-names")).to_have_text("Save 2 names")
    expect(first.locator("#name")).to_have_value("Half typed")
    first.reload()
    for page in (first, second):
        assert set(texts(page, "#topics .name")) == {"Armies", "Taxes", "Secession", "Rights"}


def test_saved_names_follow_their_topic_or_are_refused(make_model, open_report, run, refused):
    make_model(WEIGHTS, WORDS, LABELS)
    page = open_report()
    name_topic(page, 2, "Civil war")
    names = saved(page, "#save-names")
    for command in ("drop 0", "label Secession Renamed", *[f"label --from {names}"] * 2):
        run(command)
    assert topictool.load("model.topics").labels == ("Budget", "Civil war", "Liberty")
    run("drop 1")
    assert "line 2: Topic 2 (Secession) is no longer" in refused(f"label --from {names}")

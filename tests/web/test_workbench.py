"""Whole tasks in the workbench, and whom its server answers."""

import json
import socket
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import topictool
from tests.topics.test_editing import SUBJECTS, TEXTS
from tests.web.browsing import texts, workbench
from topictool.core.files import exclusive
from topictool.corpus.documents import Documents
from topictool.topics.inference.mixtures import place_documents
from topictool.web.findings import Questions
from topictool.web.workbench import Workbench

LONG = "violin piano " * 400 + "<b>The end</b>"


@pytest.fixture
def model(workdir):
    """Its topics have the names of their subjects."""
    model = topictool.train(TEXTS, 4, plain=True, phrases=False)
    best = model.infer(TEXTS[:4]).mixtures.argmax(axis=1).tolist()
    model.fitted = model.fitted.of_topics(best).named(list(SUBJECTS))
    model.save("model.topics")
    rows = [f"d{n},{2000 + n % 3},{text}" for n, text in enumerate([*TEXTS, LONG])]
    Path("n.csv").write_text("\n".join(["id,year,text", *rows]))
    return model


@pytest.fixture
def address(model):
    with workbench("n.csv", "--by", "year") as address:
        yield address


@pytest.fixture
def open_tab(new_page, address):
    def open_tab(topic=0):
        page = new_page(address.partition("?")[0])
        page.goto(f"{address}#view=topic&topic={topic}")
        expect(page.locator("#documents figure").first).to_be_visible()
        return page

    return open_tab


def lists(page, labels):
    """On the page and in the file."""
    page.select_option("#sort", "number")
    expect(page.locator("#topics .name")).to_have_text(list(labels))
    assert topictool.load("model.topics").labels == tuple(labels)


def rename(page, name):
    page.fill("#name", name)
    page.click("#rename")


def test_topics_are_renamed_merged_split_dropped_and_restored(open_tab, run):
    page, before = open_tab(1), run("topics").stdout
    rename(page, "Motors")
    lists(page, ["fruit", "Motors", "music", "weather"])
    page.click("#merge")
    page.check("dialog label:has-text('fruit') input")
    page.fill("dialog [name=name]", "Both")
    page.click("dialog button:text('Merge')")
    lists(page, ["Both", "music", "weather"])
    expect(page.locator("#label")).to_have_text("Both")
    expect(page.locator("#total")).to_contain_text("typical first")
    page.click("#split")
    page.click("dialog button:text('Split')")
    expect(page.locator("#heading")).to_contain_text("4 topics", timeout=60_000)
    expect(page.locator("#words .word").first).to_be_visible()
    assert set(texts(page, "#words .word")[:10]) in map(set, SUBJECTS.values())
    expect(page.locator("text=Share by year")).to_be_visible()
    page.click("#drop")
    expect(page.locator("#map rect")).to_have_count(3)
    page.reload()
    page.click("#tab-checks")
    listed = [row["value"] for row in topictool.load("model.topics").info()][-4:]
    for left in range(4, 0, -1):
        expect(page.locator("#edits li")).to_have_text(listed[:left])
        page.click("#undo")
    expect(page.locator("#undo")).to_be_disabled()
    assert run("topics").stdout == before


def test_documents_are_paged_searched_and_read_in_full(open_tab, model):
    page, seen = open_tab(2), []
    shares = model.infer(Path("n.csv"))
    expected = {
        name for name, row in zip(shares.ids, shares.mixtures, strict=True) if row[2] >= 0.05
    }
    for number in range(1, -(-len(expected) // 10) + 1):
        expect(page.locator(".pager")).to_contain_text(f"Page {number} of")
        seen.append(texts(page, "figcaption bdi"))
        if page.is_enabled("#next"):
            page.click("#next")
    assert sorted(name for names in seen for name in names) == sorted(expected)
    page.reload()
    expect(page.locator("figcaption bdi")).to_have_text(seen[-1])
    page.go_back()
    expect(page.locator("figcaption bdi")).to_have_text(seen[-2])
    page.click("#tab-documents")
    page.fill("#find", 'VIOLIN "the  end"')
    page.press("#find", "Enter")
    expect(page.locator("#total")).to_have_text("1 document")
    page.click("text=Read in full")
    expect(page.locator("blockquote")).to_have_text(LONG)
    assert set(texts(page, "mark")) == {"violin", "The end"}
    page.click("figcaption a")
    expect(page.locator("#label")).to_have_text("music")


def test_an_edit_made_elsewhere_is_never_overwritten(open_tab, run):
    first, second = open_tab(1), open_tab(1)
    for page in (first, second):
        expect(page.locator("#figures")).to_contain_text("coherence")
        expect(page.locator("text=Share by year")).to_be_visible()
    run("drop 0")
    first.click("#drop")
    expect(first.locator("#status")).to_contain_text("Your edit was not made")
    expect(first.locator("#status")).to_contain_text("elsewhere: dropped 0 (fruit).")
    expect(first.locator("#view h2")).to_have_text("0 cars")
    lists(first, ["cars", "music", "weather"])
    rename(first, "Autos")
    lists(first, ["Autos", "music", "weather"])
    rename(second, "Motors")
    expect(second.locator("#status")).to_contain_text("Your edit was not made")
    expect(second.locator("#view h2")).to_have_text("0 Autos")
    expect(second.locator("#name")).to_have_value("Motors")
    lists(second, ["Autos", "music", "weather"])
    with exclusive(Path("model.topics")):
        second.click("#undo")
        expect(second.locator("#status")).to_contain_text("Another topictool is writing")
    rename(second, "music")
    expect(second.locator("#status")).to_contain_text("would both be")
    expect(second.locator("#name")).to_have_value("music")
    second.click("#tab-map")
    expect(second.locator("#status")).to_be_empty()


def test_back_reload_and_a_return_to_the_tab_follow_the_topic(open_tab, run):
    page = open_tab(3)
    heading = page.locator("#view h2")
    page.click("#topics >> text=cars")
    page.click("#drop")
    expect(page.locator("#map rect")).to_have_count(3)
    page.go_back()
    expect(heading).to_have_text("2 weather")
    Path("more.txt").write_text("rain sun\nsun fog\n")
    run("update more.txt --lines")
    run("merge 0 1")
    page.reload()
    expect(heading).to_have_text("1 weather")
    page.click("#merge")
    run("undo")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(heading).to_have_text("2 weather")
    expect(page.locator("#status")).to_contain_text("undid “merged 0")
    expect(page.locator("dialog")).to_have_count(0)
    run("drop weather")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#map rect")).to_have_count(2)


def test_a_phone_can_edit_by_keyboard(open_tab):
    page = open_tab()
    page.set_viewport_size({"width": 340, "height": 700})
    page.press("#merge", "Enter")
    for key in ("Space", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#heading")).to_contain_text("3 topics")
    expect(page.locator("#merge")).to_be_focused()
    expect(page.locator("#documents figure").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_only_the_holder_of_the_token_is_answered(address):
    parts = urlsplit(address)

    def ask(target, method="GET", **headers):
        connection = HTTPConnection(parts.hostname, parts.port)
        body = '{"topics": [0]}' if method == "POST" else None
        connection.request(method, target, body, {"Content-Type": "application/json"} | headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode(), response.headers

    status, content, headers = ask(f"/model?{parts.query}")
    version = f"version={json.loads(content)['version']}"
    assert status == 200 and headers["Referrer-Policy"] == "no-referrer"
    assert not {"Set-Cookie", "Access-Control-Allow-Origin"} & set(headers)
    for token in ("", "token=", "token=%C3%A9", parts.query[:-1]):
        for path, method in (("", "GET"), ("model", "GET"), ("documents", "GET"), ("drop", "POST")):
            status, content, _ = ask(f"/{path}?{token}&{version}", method)
            assert status == 403 and "apple" not in content and "fruit" not in content
    drop = f"/drop?{parts.query}&{version}"
    for foreign in ({"Host": "example.org"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert ask(drop, "POST", **foreign)[0] in (400, 403)
    assert ask(drop)[0] == 404 and ask(drop, "POST", **{"Content-Type": "text/plain"})[0] == 415
    assert topictool.load("model.topics").n_topics == 4
    assert ask(drop, "POST")[0] == 200
    children = psutil.Process().children()
    listening = [
        c.laddr
        for each in children
        if "explore" in each.cmdline()
        for c in each.net_connections()
        if c.status == "LISTEN"
    ]
    assert listening == [("127.0.0.1", parts.port)]


def test_it_serves_a_model_without_documents(model, new_page):
    with workbench() as address:
        page = new_page(address.partition("?")[0])
        page.goto(address)
        page.click("#map [data-topic='3']")
        rename(page, "Rain")
        lists(page, ["fruit", "cars", "music", "Rain"])
        assert page.locator("#split, #tab-documents").count() == 0


def test_what_cannot_be_served_is_refused(model, refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refused(f"explore --port {taken.getsockname()[1]}")
    assert "no column ward" in refused("explore n.csv --by ward")
    model.label(0, "Not saved")
    with pytest.raises(topictool.InputError, match="`save` it first"):
        model.explore()


def test_held_shares_follow_every_edit_and_a_split_is_the_command_s(model, run):
    path = Path("model.topics")
    bench = Workbench(model.fitted, path, Documents(Path("n.csv")), Questions())
    Path("more.txt").write_text("apple quince\nquince pear\n")
    for edit in ("merge 0 1", "split 0 n.csv", "drop 1", "update more.txt --lines", *["undo"] * 3):
        run(edit)
        edition = bench.at()
        (held,), (placed,) = (
            edition.shelf.batches(),
            place_documents(edition.model, Documents(Path("n.csv"))),
        )
        assert np.allclose(held.mixtures, placed.mixtures, atol=0.02), edit
    bench.edit(edition.version, "split", {"topic": 0, "into": 2})
    here = topictool.load(path).word_probabilities()
    run("undo")
    run("split 0 n.csv")
    assert np.allclose(here, topictool.load(path).word_probabilities())


def test_effects_are_drawn_in_both_pages_and_follow_an_edit(model, open_report, new_page):
    arguments = ["n.csv", "--formula", "arm+s(year)"]
    rows = [f"{'ab'[n % 2]},{2000 + n % 7},{text}" for n, text in enumerate(TEXTS)]
    Path("n.csv").write_text("\n".join(["arm,year,text", *rows]))
    report = open_report(" ".join(arguments))
    with workbench(*arguments) as address:
        live = new_page(address.partition("?")[0])
        live.goto(f"{address}#view=topic&topic=0")
        for page in (report, live):
            expect(page.locator(".chart:has-text('Expected share by year') .band")).to_be_visible()
            page.click("#tab-effects")
            expect(page.locator(".side text")).to_have_count(4)
            assert set(texts(page, ".side text")[:2]) == {"cars", "weather"}
        live.go_back()
        live.click("#drop")
        expect(live.locator("#heading")).to_contain_text("3 topics")
        live.click("#tab-effects")
        expect(live.locator(".side text")).to_have_count(3)

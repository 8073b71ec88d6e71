import csv
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from pypdf import PdfReader
from scipy import stats

from tests.made_models import model_of
from topictool.core.arrays import offsets_of
from topictool.corpus.bags import Bags
from topictool.text.shard import Shard
from topictool.topics.comparisons.trends import TrendTally
from topictool.topics.covariates.grouping import Grouping
from topictool.topics.inference.mixtures import Placed


@pytest.fixture
def dated(make_model, workdir):
    """A command line for trends over a table that has these cells."""
    make_model()

    def dated(*cells):
        with (workdir / "n.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("when", "text"), *((cell, "money") for cell in cells)])
        return "trends n.csv --by when "

    return dated


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


def sizes(result):
    return [(row["when"], int(row["documents"])) for row in rows_of(result)]


def tallied(groups, mixtures, tokens, weighting="documents", ids=None, step=1000, alpha=0.1):
    names, cells = ids or ["d"] * len(groups), list(map(str, groups))
    offsets = offsets_of(tokens)
    bags = Bags(np.zeros(offsets[-1], np.int32), offsets)
    shard = Shard(names, ["word"], bags.words, offsets, {"g": cells}, passages=bool(ids))
    runs = ((at, at + step) for at in range(0, len(groups), step))
    batches = (
        Placed(
            shard.between(*at), bags.between(*at), mixtures[slice(*at)], 1.0 * tokens[slice(*at)]
        )
        for at in runs
    )
    model = model_of(np.eye(mixtures.shape[1]), alpha=alpha)
    return TrendTally(model, Grouping("g", weight=weighting)).trends(batches)


@pytest.mark.parametrize("weighting", ["documents", "tokens"])
def test_shares_are_the_means_of_what_infer_gives(make_model, run, workdir, weighting):
    make_model()
    table = "ward,text\n10,money loan loan\n9,river\n10,river\n9,bank money\n10,zebra\n8,\n"
    (workdir / "n.csv").write_text(table)
    inferred = [row for row in rows_of(run("infer n.csv --keep ward")) if row["best"]]
    result = run(f"trends n.csv --by ward --weight {weighting}")
    empty, *rows = rows_of(result)
    assert (empty["ward"], empty["documents"], empty["topic_0"]) == ("8", "0", "")
    assert [row["ward"] for row in rows] == ["9", "10"]
    for row in rows:
        members = [other for other in inferred if other["ward"] == row["ward"]]
        weights = [int(other["tokens"]) if weighting == "tokens" else 1 for other in members]
        mean = np.average([float(other["topic_0"]) for other in members], weights=weights)
        assert float(row["low_0"]) < float(row["topic_0"]) == pytest.approx(mean)
    assert "Left out 2 documents" in result.stderr
    assert ("equally" in result.stderr) == (weighting == "documents")


@pytest.mark.parametrize("weighting", ["documents", "tokens"])
@pytest.mark.parametrize("length", [8, 300])
@pytest.mark.parametrize("size", [5, 30, 200, 5000])
def test_intervals_cover_common_and_rare_topics_and_are_not_much_too_wide(weighting, length, size):
    rng, prior = np.random.default_rng(0), np.array([0.01, 0.05, 0.2, 0.74])
    n_groups, truth = min(2000, 1_500_000 // size), prior / prior.sum()
    tokens = 1 + rng.poisson(length, n_groups * size)
    counts = rng.multinomial(tokens, rng.dirichlet(prior, len(tokens)))
    mixtures = (counts + prior) / (tokens + prior.sum())[:, None]
    groups = np.repeat(np.arange(n_groups), size)
    trends = tallied(groups, mixtures, tokens, weighting, step=100_000, alpha=prior)
    coverage = ((trends.low <= truth) & (truth <= trends.high)).mean(axis=0)
    assert coverage.min() >= 0.93 - 2 * np.sqrt(0.93 * 0.07 / n_groups)
    needed = 2 * stats.t.ppf(0.975, size - 1) * trends.shares.std(axis=0)
    is_seen = size * truth > 1  # or else most groups have no document of the topic at all
    assert size < 30 or ((trends.high - trends.low).mean(axis=0) / needed)[is_seen].max() <= 1.3


def test_steady_small_shares_are_told_apart():
    mixtures = np.repeat([[0.0005, 0.9995], [0.1, 0.9]], 10, axis=0)
    trends = tallied([0] * 10 + [1] * 10, mixtures, np.full(20, 100))
    assert trends.high[0, 0] < 0.03
    # Each share of 100 words is uncertain by 0.03, though these ten happen to agree.
    assert 0.07 < trends.low[1, 0] < 0.085 and 0.115 < trends.high[1, 0] < 0.14


@pytest.mark.parametrize("step", [1, 3, 100])
def test_passages_count_as_their_document_wherever_batches_end(step):
    rng = np.random.default_rng(0)
    mixtures, tokens = rng.dirichlet([1, 1], (6, 4)), rng.integers(1, 9, (6, 4))
    ids = [f"same name#{number}" for number in (1, 2, 3, 4)] * 6
    cut = tallied([0] * 24, mixtures.reshape(24, 2), tokens.ravel(), ids=ids, step=step)
    pooled = (mixtures * tokens[..., None]).sum(axis=1) / tokens.sum(axis=1, keepdims=True)
    whole = tallied([0] * 6, pooled, tokens.sum(axis=1))
    assert cut.documents == [6]
    assert np.allclose([cut.shares, cut.low, cut.high], [whole.shares, whole.low, whole.high])


def test_stored_documents_with_ids_like_those_of_passages_are_not_pooled(make_model, run, workdir):
    make_model()
    (workdir / "t.csv").write_text("id,when,text\nTicket #1,a,money loan\nTicket #2,a,river\n")
    run("ingest t.csv --keep when -o t.corpus")
    assert sizes(run("trends t.corpus --by when")) == [("a", 2)]


def test_folders_are_groups_and_splitting_adds_no_documents(make_model, run, workdir):
    make_model()
    for name, word in (("a/1", "money "), ("a/2", "loan "), ("b/1", "river ")):
        (workdir / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (workdir / "in" / name).write_text(word * 20)
    run("ingest in --split 5 --path-pattern {folder}/* --keep folder -o cut.corpus")
    for source in ("in", "in --split 5", "cut.corpus"):
        lines = run(f"trends {source} --by folder --format jsonl").stdout.splitlines()
        rows = [
            (r["folder"], r["documents"], round(r["topics"][0])) for r in map(json.loads, lines)
        ]
        assert rows == [("a", 2, 1), ("b", 1, 0)]


def test_dates_are_read_as_people_write_them(dated, run):
    spellings = [
        *("2024-03-14", "2024/3/14", "20240314", "14.03.2024", "14/3/2024 9:05 PM", "14-Mar-2024"),
        *("March 14th, 2024", "14 MARCH 2024", "Thursday, the 14th of March 2024", "2024年3月14日"),
        *("2024-03-14T23:59:59.5-08:00", "2024-03-14 00:00:00", "2024-03-14T01:02:03Z"),
        *("Thu, 14 Mar 2024 10:00:00 +0100 (CET)", "Thu Mar 14 10:00:00 UTC 2024"),
        *("2024-03-14t10:00:00z", "14 Mar 2024 10:00 gmt", "2024-03-14 10:00:00+00"),
    ]
    assert sizes(run(dated(*spellings))) == [("2024-03-14", len(spellings))]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["01/02/2024", "13/03/2024"], "--per month", [("2024-02", 1), ("2024-03", 1)]),
        (["01/02/2024", "03/13/2024"], "--per month", [("2024-01", 1), ("2024-03", 1)]),
        (["01/02/2024", "03/04/2024"], "--per year", [("2024", 2)]),
        (["01.04.24 10:00"], "--per quarter --date-format %d/%m/%y", [("2024-Q2", 1)]),
        (
            ["1999", "1990.0", "May 2000", "1980s"],
            "--per decade",
            [("1980s", 1), ("1990s", 2), ("2000s", 1)],
        ),
        (["N/A", "2001-05-06", "", "2020-01-01"], "", [("2001", 1), ("2020", 1), ("", 2)]),
        (["1577836799", "1577836800000"], "--per month", [("2019-12", 1), ("2020-01", 1)]),
        (["Q4 2020", "2020-Q1"], "", [("2020-Q1", 1), ("2020-Q4", 1)]),
        (["2011-12", "2012-13"], "--per value", [("2011-12", 1), ("2012-13", 1)]),
        (["north", "North", "North", "South"], "", [("North", 3), ("South", 1)]),
        (["a", "A"], "--per value", [("A", 1), ("a", 1)]),
        (["Ward 10", "ward 9", "NA"], "", [("NA", 1), ("ward 9", 1), ("Ward 10", 1)]),
    ],
)
def test_cells_fall_into_ordered_groups(dated, run, cells, options, expected):
    assert sizes(run(dated(*cells) + options)) == expected


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["01/02/2024"], "", 'day from the month in "01/02/2024" (column when of n.csv:1)'),
        (["13/02/2024", "02/13/2024"], "", 'month comes first in "02/13/2024"'),
        (["3/14/24"], "", "four-digit year; mend it, give --date-format %m/%d/%y, or"),
        (["28/03/25"], "", "--date-format %d/%m/%y or %y/%m/%d, or"),
        (["2023-02-29", "2023-02-28"], "", 'Cannot read "2023-02-29"'),
        (["2023-02-28", "2023"], "--per month", 'no month in "2023"'),
        (["a long and private sentence about a patient"], "--per year", "Cannot read the value"),
        (["2023-02-28"], "--date-format %Q", "as %Q"),
        (["a"], "--topic 2", "no topic '2'"),
        (["a"], "--chart n.csv", "is an input"),
        (range(101), "--chart t.svg", "room for 100 groups"),
    ],
)
def test_what_is_ambiguous_or_impossible_is_refused(dated, refused, cells, options, cause):
    assert cause in refused(dated(*cells) + options)


def test_a_second_column_is_not_silently_ignored(dated, run):
    assert "one column" in run(dated("a") + "--by text", status=2).stderr


def test_a_topic_is_chosen_by_number_or_label(dated, run):
    command = dated("a", "b")
    by_label = run(command + "--topic 'Subject 1'")
    assert by_label.stdout == run(command + "--topic 1").stdout
    assert "topic_0" not in rows_of(by_label)[0]


def drawn(path, kind):
    """The text of a chart, and the runs of points in each panel's path of this class."""
    chart = ElementTree.parse(path).getroot()
    paths = [each.get("d") for each in chart.iter() if each.get("class") == kind]
    runs = [
        [re.findall(r"[\d.]+", re.split("[hH]", run)[0]) for run in d.split("M")[1:]] for d in paths
    ]
    text = " ".join(" ".join(chart.itertext()).split())
    return text, [[np.array(run, float).reshape(-1, 2) for run in panel] for panel in runs]


@pytest.mark.parametrize(("sizes", "banded"), [((1, 1, 1), False), ((200, 200, 1), True)])
def test_the_wide_intervals_of_tiny_groups_do_not_flatten_a_timeline(dated, run, sizes, banded):
    run(dated(*np.repeat([1801, 1802, 1803], sizes)) + "--topic 1 --chart t.svg")
    text, bands = drawn("t.svg", "band")
    assert max(map(float, re.findall(r"([\d.]+)% \d", text))) < 5
    assert bool(bands) == banded == ("too few documents" not in text)


@pytest.mark.parametrize("cells", [["2001", "2002", "2011", ""], ["<g>&\x01", "b", "c"]])
def test_the_chart_is_sound_xml_drawn_to_scale(dated, make_model, run, cells):
    command = dated(*cells)
    make_model(labels=["<script>&", "water"])
    run(command + "--chart t.svg")
    text, panels = drawn("t.svg", "dots")
    assert "0 <script>&" in text and "Each document counts equally" in text
    money, river = map(np.concatenate, panels)
    assert len(money) == len(river) == 3
    if cells[0] == "2001":
        assert money[1, 0] == pytest.approx(money[2, 0] / 10, abs=0.1)
        assert (money[:, 1] < river[:, 1] - 100).all()
    else:
        assert (money[:, 0] > river[:, 0] + 100).all()


def test_a_timeline_of_many_years_is_pooled_and_has_round_ticks_and_its_peak(make_model, run):
    make_model()
    rows = [f"{year},{'river' if year // 10 == 186 else 'money'}" for year in range(1790, 2021)]
    run(
        "trends - --input-format csv --by year --topic 1 --chart t.svg",
        "\n".join(["year,text", *rows]),
    )
    text, [[line]] = drawn("t.svg", "line")
    assert len(line) == 23 and len(drawn("t.svg", "pale-dots")[1][0]) == 231
    assert "1800 1820 1840" in text and "1860 to 1869: 99.0%" in text


def test_a_timeline_shows_months_without_rows_and_rows_without_dates(dated, run):
    months = [f"2023-{month:02}-15" for month in (1, 2, 3, 4, 9, 10, 11, 12) for _ in range(12)]
    run(dated(*months, *[""] * 141) + "--per month --topic 0 --chart t.svg")
    text, [runs] = drawn("t.svg", "line")
    assert list(map(len, runs)) == [4, 4]
    assert "over 96 source documents" in text and "141 documents with no date" in text


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF-"), ("png", b"\x89PNG")])
def test_a_chart_for_paper_replaces_only_our_own(dated, run, refused, workdir, suffix, start):
    for _ in range(2):
        run(dated("a", "b") + f"--chart t.{suffix}")
    assert (workdir / f"t.{suffix}").read_bytes().startswith(start)
    if suffix == "pdf":
        assert "Topic shares by when" in PdfReader("t.pdf").pages[0].extract_text()
    (workdir / f"t.{suffix}").write_bytes(start + b" of someone else")
    assert "is not a chart" in refused(dated("a") + f"--chart t.{suffix}")

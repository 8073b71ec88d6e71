import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import beta

from topictool.core.arrays import offsets_of
from topictool.corpus.bags import Bags
from topictool.text.shard import Shard
from topictool.topics.inference.mixtures import Placed
from topictool.topics.trends.grouping import Grouping
from topictool.topics.trends.shares import TrendTally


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


def tallied(groups, mixtures, tokens, weighting="documents", ids=None, step=1000):
    names, cells = ids or ["d"] * len(groups), list(map(str, groups))
    offsets = offsets_of(tokens)
    bags = Bags(np.zeros(offsets[-1], np.int32), offsets)
    shard = Shard(names, ["word"], bags.words, offsets, {"g": cells}, passages=bool(ids))
    batches = (
        Placed(shard.between(at, at + step), bags.between(at, at + step), mixtures[at : at + step])
        for at in range(0, len(groups), step)
    )
    return TrendTally(mixtures.shape[1], Grouping("g", weight=weighting)).trends(batches)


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


def test_pure_documents_give_jeffreys_interval():
    trends = tallied([0] * 20, np.eye(2)[[0] * 6 + [1] * 14], np.full(20, 5))
    assert [trends.low[0, 0], trends.high[0, 0]] == pytest.approx(beta.interval(0.95, 6.5, 14.5))


@pytest.mark.parametrize("weighting", ["documents", "tokens"])
@pytest.mark.parametrize("size", [5, 30, 300])
def test_intervals_cover_the_true_share_of_common_and_rare_topics(weighting, size):
    rng, prior = np.random.default_rng(0), np.array([0.01, 0.1, 0.39])
    groups = np.repeat(np.arange(1000), size)
    tokens = rng.geometric(0.02, len(groups))
    trends = tallied(groups, rng.dirichlet(prior, len(groups)), tokens, weighting)
    truth = prior / prior.sum()
    coverage = ((trends.low <= truth) & (truth <= trends.high)).mean(axis=0)
    error = np.sqrt(0.95 * 0.05 / 1000)
    assert coverage.min() > 0.95 - 3 * error
    assert size < 300 or coverage[-1] < 0.95 + 3 * error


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


@pytest.mark.parametrize(("sizes", "banded"), [((1, 1, 1), False), ((200, 200, 1), True)])
def test_the_wide_intervals_of_tiny_groups_do_not_flatten_a_timeline(
    dated, run, workdir, sizes, banded
):
    run(dated(*np.repeat([1801, 1802, 1803], sizes)) + "--topic 1 --chart t.svg")
    chart = ElementTree.parse(workdir / "t.svg").getroot()
    ticks = [float(text[:-1]) for text in chart.itertext() if text.endswith("%")]
    band = [
        point for band in chart.findall("{*}g/{*}polygon") for point in band.get("points").split()
    ]
    assert max(ticks) < 5
    assert bool(band) == banded == ("too few documents" not in "".join(chart.itertext()))
    assert all(float(point.split(",")[1]) >= 0 for point in band)


@pytest.mark.parametrize("cells", [["2001", "2002", "2011", ""], ["<g>&\x01", "b", "c"]])
def test_the_chart_is_sound_xml_drawn_to_scale(dated, make_model, run, workdir, cells):
    command = dated(*cells)
    make_model(labels=["<script>&", "water"])
    run(command + "--chart t.svg")
    chart = ElementTree.parse(workdir / "t.svg").getroot()
    assert "0  <script>&" in list(chart.itertext())
    assert "Each document counts equally" in "".join(chart.itertext())
    money, river = (
        np.array([(dot.get("cx"), dot.get("cy")) for dot in dots], float)
        for dots in (panel.findall("{*}circle") for panel in chart.findall("{*}g"))
    )
    assert len(money) == len(river) == 3
    if cells[0] == "2001":
        assert money[1, 0] == pytest.approx(money[2, 0] / 10, abs=0.1)
        assert (money[:, 1] < river[:, 1] - 100).all()
    else:
        assert (money[:, 0] > river[:, 0] + 100).all()

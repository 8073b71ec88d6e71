import doctest
import inspect
import math
from itertools import islice, repeat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from topictool import hmm
from topictool.cli.hmm import hmm as commands
from topictool.core.errors import InputError, UsageError

pytestmark = pytest.mark.usefixtures("workdir")

WEATHER, MONTHS = "corpora/hmm/weather.json", "corpora/hmm/months.txt"
DRY, WET = (0.06 * 0.85 + 0.28 * 0.25) * 0.3, (0.06 * 0.15 + 0.28 * 0.75) * 0.25  # umbrella coat


@pytest.mark.parametrize("name", commands.commands)
def test_each_option_is_a_parameter_of_the_call_of_that_name(name):
    options = {option.name for option in commands.commands[name].params} - {"output_format"}
    assert options == set(inspect.signature(getattr(hmm, name)).parameters) - {"stream"}


@pytest.mark.parametrize(
    "sequences",
    [
        ["umbrella coat", " coat\n"],
        [["umbrella", "coat"], ("coat",)],
        [np.array(["umbrella", "coat"]), iter(["coat"])],
        pd.Series(["umbrella coat", "coat"], index=[7, 3]),
        "days.txt",
        Path("days.txt"),
    ],
    ids=["strings", "lists", "arrays", "series", "name", "path"],
)
def test_sequences_in_any_form_agree_with_arithmetic_by_hand(sequences):
    Path("days.txt").write_text("umbrella coat\ncoat\n")
    frame = hmm.filter(WEATHER, sequences).to_pandas()
    assert list(frame) == ["sequence", "position", "symbol", "best", "dry", "wet"]
    assert (list(frame["sequence"]), list(frame["position"])) == ([1, 1, 2], [1, 2, 1])
    assert list(frame["wet"]) == pytest.approx([0.28 / 0.34, WET / (DRY + WET), 0.1 / 0.28])


def test_a_model_made_by_hand_is_checked_and_can_be_saved():
    fields = [["a b", "c"], [0, 1], [1, 0], [[0, 1], [1, 0]], np.eye(2)]
    model = hmm.HiddenMarkovModel(*fields)
    assert hmm.decode(model, np.array([[0, 1, 0]]))["states"] == [["a b", "c", "a b"]]
    model.save("model.json")
    assert hmm.score("model.json", ["0 1", "1"])["log_probability"] == [0, -math.inf]
    with pytest.raises(InputError, match="emission must be a list of 2 rows"):
        hmm.score(hmm.HiddenMarkovModel(*fields[:4], np.eye(3)), ["0"])


@pytest.mark.parametrize("second", ["", [], None, math.nan, ["a", ["b"]], ["a b"], ["a", 1.5]])
def test_a_sequence_in_memory_that_is_empty_or_odd_is_named(second):
    with pytest.raises(InputError, match="`sequences`, line 2: give a string"):
        hmm.train(["a b a", second], n_states=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hmm.score(WEATHER, 3), "column of sequences"),
        (lambda: hmm.score(WEATHER, ["coat"], threads=0, stream=True), "`threads`"),
        (lambda: hmm.score("-", "-"), "both be stdin"),
        (lambda: hmm.score(["coat"], WEATHER), "A model is"),
        (lambda: hmm.train(MONTHS), "`n_states"),
        (lambda: hmm.train(MONTHS, n_states=2.5), "`n_states`"),
        (lambda: hmm.train(MONTHS, n_states=2, iterations=0), "`iterations`"),
        (lambda: hmm.train(MONTHS, start_from=WEATHER, restarts=2), "without `restarts`"),
        (lambda: hmm.sample(WEATHER, length=0), "`length`"),
        (lambda: hmm.unroll(WEATHER, steps=0), "`steps`"),
    ],
)
def test_misuse_names_the_parameter(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_a_stream_answers_an_endless_input(monkeypatch):
    monkeypatch.setattr("topictool.hmm.sequences._STEPS_PER_BATCH", 7)
    rows = hmm.score(WEATHER, repeat("umbrella coat"), stream=True)
    assert [row["sequence"] for row in islice(rows, 10)] == list(range(1, 11))


def test_a_sampled_line_is_written_before_it_ends():
    text = next(hmm.sample(WEATHER, length=10**15, stream=True).chunks("tsv"))
    assert text.split()[:50] == hmm.sample(WEATHER, count=1, length=50)["symbols"][0]


def test_train_gives_the_model_and_the_runs_that_the_command_does(run):
    result = run(f"hmm train {MONTHS} --states 2 --iterations 5 -o command.json")
    lines = Path(MONTHS).read_text().splitlines()
    model = hmm.train(lines, n_states=2, iterations=5, output="call.json")
    assert Path("call.json").read_text() == Path("command.json").read_text()
    assert model.runs.to_text("tsv") == result.stdout
    scores = hmm.score(model, lines)["log_probability"]
    assert sum(scores) == pytest.approx(max(model.runs["log_likelihood"]))
    with pytest.raises(InputError, match="is an input"):
        hmm.train(lines, start_from="call.json", output="call.json")


def test_an_unrolled_network_needs_no_file():
    network = hmm.unroll(hmm.read_model(WEATHER), steps=2)
    names = [variable.name for variable in network.variables]
    assert names == ["state_1", "symbol_1", "state_2", "symbol_2"]


def test_the_manual_shows_what_the_calls_give():
    page = (Path(__file__).parents[2] / "docs/hmm.md").read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(page, {}, "hmm.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed

import csv
import gzip
import json
import math
import select
import subprocess
import sys
from pathlib import Path

import pytest

from topictool.hmm import inference

WEATHER = "corpora/hmm/weather.json"
WEEK = "corpora/hmm/week.txt"


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines(), delimiter="\t"))


def test_two_steps_agree_with_arithmetic_by_hand(run):
    dry, wet = 0.6 * 0.1, 0.4 * 0.7
    dry, wet = (dry * 0.85 + wet * 0.25) * 0.3, (dry * 0.15 + wet * 0.75) * 0.25
    (score,) = rows(run(f"hmm score {WEATHER}", "umbrella coat"))
    assert float(score["log_probability"]) == pytest.approx(math.log(dry + wet))
    filtered = rows(run(f"hmm filter {WEATHER} -", "umbrella coat"))
    assert float(filtered[1]["wet"]) == pytest.approx(wet / (dry + wet))
    assert json.loads(run(f"hmm decode {WEATHER} --format jsonl", "umbrella coat").stdout) == {
        "sequence": 1,
        "log_probability": pytest.approx(math.log(0.4 * 0.7 * 0.75 * 0.25)),
        "states": ["wet", "wet"],
    }


def test_an_unrolled_model_gives_the_same_marginals(run):
    run(f"hmm unroll {WEATHER} --steps 7 -o chain.bif")
    symbols = Path(WEEK).read_text().split()
    findings = " ".join(f"-e symbol_{step}={symbol}" for step, symbol in enumerate(symbols, 1))
    answers = rows(run(f"bn query chain.bif {findings}"))
    network = {(row["variable"], row["state"]): float(row["probability"]) for row in answers}
    smoothed = rows(run(f"hmm smooth {WEATHER} {WEEK}"))
    assert len(smoothed) == 7
    for row in smoothed:
        assert network[f"state_{row['position']}", "wet"] == pytest.approx(float(row["wet"]))


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbfcoat\tumbrella \r\n\r\n  coat\r\n\r\n",
        b"coat umbrella\rcoat",
        "coat umbrella\ncoat\n".encode("utf-16"),
        gzip.compress(b"coat umbrella\ncoat\n", mtime=0),
    ],
)
def test_sequences_as_people_save_them_give_the_clean_result(run, workdir, saved):
    (workdir / "saved.txt").write_bytes(saved)
    clean = run(f"hmm smooth {WEATHER}", "coat umbrella\ncoat\n")
    assert run(f"hmm smooth {WEATHER} saved.txt").stdout == clean.stdout


def test_a_line_read_in_pieces_is_one_sequence(run, refused, model_file):
    model_file()
    line = "hum " * 300_000
    (score,) = rows(run("hmm score model.json", line))
    assert float(score["log_probability"]) == pytest.approx(299_999 * math.log(0.5))
    assert "line 1, position 300001:" in refused("hmm score model.json", f"{line}bang")


def test_an_empty_stream_gives_a_header(run):
    assert run(f"hmm score {WEATHER}", "").stdout == "sequence\tlog_probability\n"


@pytest.mark.parametrize("command", ["filter", "smooth", "decode", "score"])
def test_an_unknown_symbol_is_named_after_the_rows_before_it(run, command):
    result = run(f"hmm {command} {WEATHER}", "coat\n\ncoat coat hat coat\n", status=1)
    assert "stdin, line 3, position 3: unknown symbol 'hat'" in result.stderr
    assert [row["sequence"] for row in rows(result)] == ["1"]


@pytest.mark.parametrize("command", ["filter", "smooth", "decode"])
def test_an_impossible_sequence_is_named_after_the_rows_before_it(run, model_file, command):
    model_file()
    result = run(f"hmm {command} model.json", "hum\nhum rattle hum hum\n", status=1)
    assert "line 2, position 3: the sequence is impossible" in result.stderr
    assert [row["sequence"] for row in rows(result)] == ["1"]


def test_an_impossible_sequence_scores_minus_infinity(run, model_file):
    model_file()
    result = run("hmm score model.json", "rattle\nhum\n")
    assert [float(row["log_probability"]) for row in rows(result)] == [-math.inf, 0]
    assert "line 1, position 1: the sequence is impossible" in result.stderr


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"states": ["a", "a"]}, "'a' is among states 2 times"),
        ({"states": 2}, "states must be a list of names"),
        ({"symbols": ["hum", "loud hum"]}, "white space"),
        ({"symbols": ["hum", "\ud800"]}, "symbols must be a list of names"),
        ({"start": [0.5, 0.4]}, "start sums to 0.9"),
        ({"start": [math.nan, 1]}, "entry 1 of start"),
        ({"start": ["1", 0]}, "entry 1 of start"),
        ({"transition": [[1, 0]]}, "transition must be a list of 2 rows"),
        ({"transition": [[1, 0], [1, -0.0001]]}, "entry 2 of transition row 2 (broken)"),
        ({"emission": [[1, 0], [1]]}, "emission row 2 (broken) must be a list of 2 numbers"),
        ({"Start": [0, 1]}, "'start' is among the keys 2 times"),
    ],
)
def test_a_faulty_model_is_refused_with_the_place(refused, model_file, changes, message):
    model_file(**changes)
    error = refused("hmm score model.json", "hum")
    assert "model.json: " in error
    assert message in error


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "not JSON"), ("[]", "no states"), ("[" * 10**5, "deep")],
    ids=["empty", "list", "nested"],
)
def test_a_file_that_is_no_model_is_refused(refused, workdir, text, message):
    (workdir / "model.json").write_text(text)
    assert message in refused("hmm sample model.json")


def test_awkward_names_stay_distinct(run, model_file):
    model_file(states=["best", "worn out"], symbols=[1, "e\u0301"])
    assert rows(run("hmm decode model.json", "1 é"))[0]["states"] == 'best "worn out"'
    first = rows(run("hmm filter model.json", "1"))[0]
    assert (first["best"], float(first["P(best)"])) == ("best", 1)


def test_train_writes_the_model_whose_likelihood_it_reports(run):
    result = run("hmm train corpora/hmm/months.txt --states 3 --iterations 20 -o m.json --curve")
    kept = [float(row["log_likelihood"]) for row in rows(result) if row["kept"] == "yes"]
    scores = rows(run("hmm score m.json corpora/hmm/months.txt"))
    assert len(kept) == 21
    assert kept[-1] == max(float(row["log_likelihood"]) for row in rows(result))
    assert sum(float(row["log_probability"]) for row in scores) == pytest.approx(kept[-1])


def test_train_can_start_from_a_model(run, refused, model_file, workdir):
    model_file()
    run("hmm train - --start-from model.json -o better.json", "hum hum hum hum rattle")
    better = json.loads((workdir / "better.json").read_text())
    assert better["states"] == ["sound", "broken"]
    assert better["transition"] == [pytest.approx([0.75, 0.25]), [0, 1]]
    command = "hmm train - --start-from model.json -o"
    assert "position 1: the sequence is impossible" in refused(f"{command} m.json", "rattle hum")
    assert "is an input" in refused(f"{command} model.json", "hum hum")


@pytest.mark.parametrize(
    ("text", "states", "message"),
    [
        ("\n", 2, "no sequence"),
        ("a,b\nb,a\n", 2, "one symbol on each"),
        ("a b", 5000, "too many"),
        ("a, b, a\nb; a;\n", 2, "commas or semicolons"),
    ],
)
def test_train_refuses_what_it_cannot_learn(refused, workdir, text, states, message):
    assert message in refused(f"hmm train - --states {states} -o m.json", text)
    assert not (workdir / "m.json").exists()


def test_a_learnt_model_can_decode_what_it_never_saw(run):
    run("hmm train - --states 2 --iterations 50 -o m.json", "a b, " * 50)
    (path,) = rows(run("hmm decode m.json", "a b, b, a"))
    assert -math.inf < float(path["log_probability"]) < -50


def test_a_sequence_too_long_for_memory_is_refused(refused, model_file, monkeypatch):
    model_file()
    monkeypatch.setattr(inference, "memory_limit", lambda: 50e6)
    assert "line 1: 1,000,000 steps of 2 states" in refused("hmm smooth model.json", "hum " * 10**6)


def test_a_seed_draws_the_same_symbols_with_or_without_states(run):
    command = f"hmm sample {WEATHER} -n 2 --length 5000"
    symbols = [row["symbol"] for row in rows(run(f"{command} --with-states"))]
    assert run(command).stdout == f"{' '.join(symbols[:5000])}\n{' '.join(symbols[5000:])}\n"
    assert run(f"{command} --seed 1").stdout.split() != symbols


@pytest.mark.usefixtures("workdir")
def test_a_small_live_feed_is_answered_line_by_line_without_numba():
    command = [sys.executable, "-X", "importtime", "-m", "topictool", "hmm", "decode", WEATHER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        Path("imports").open("w") as imports,
        subprocess.Popen([*command, "--format=jsonl"], **pipes, stderr=imports) as process,
    ):
        for symbol, state in [(b"umbrella\n", "wet"), (b"sunglasses\n", "dry")]:
            process.stdin.write(symbol)
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 60)[0], "no answer while stdin is open"
            assert json.loads(process.stdout.readline())["states"] == [state]
    assert "numpy" in Path("imports").read_text()
    assert "numba" not in Path("imports").read_text()

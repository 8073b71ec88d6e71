import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

import topictool
from tests.made_models import bank_model
from topictool import InputError, TopicModel

NOTES = "corpora/triage/notes.txt --lines"
SUBJECTS = {
    name: words.split()
    for name, words in {
        "fruit": "apple pear plum melon grape cherry peach lemon mango lime",
        "cars": "engine brake clutch wheel tyre axle piston gear bumper exhaust",
        "music": "violin piano flute drum cello guitar oboe harp trumpet banjo",
        "weather": "rain snow fog storm thunder frost hail drizzle breeze sleet",
    }.items()
}


def synthetic_texts(count=240, seed=0):
    """Each has one subject, in turn, and a few words of another."""
    rng, lists = np.random.default_rng(seed), list(SUBJECTS.values())
    draws = (
        [*rng.choice(lists[n % 4], 16), *rng.choice(lists[rng.integers(4)], 3)]
        for n in range(count)
    )
    return [" ".join(rng.permutation(words)) for words in draws]


TEXTS = synthetic_texts()


@pytest.fixture(scope="module", params=["plain", "own priors"])
def trained(request):
    """On the triage notes, with own priors even though their trial would not choose them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("topictool.topics.neighbours.trial._LEAST_GAIN", -9)
        notes = Path(__file__).parents[2] / "corpora/triage/notes.txt"
        model = topictool.train(notes, 8, lines=True, plain=request.param == "plain")
    assert bool(model.fitted.meaning) == (request.param != "plain")
    return model.fitted, notes.read_text().splitlines()[:300]


def shares(model, texts):
    return model.infer(texts).mixtures


def test_a_merged_share_is_the_sum_and_no_other_moves(trained):
    model, texts = TopicModel(trained[0]), trained[1]
    before, labels, words = shares(model, texts), model.labels, model.word_probabilities()
    numbers = model.merge(5, labels[2], label="Both")
    after = shares(model, texts)
    assert np.allclose(after[:, 2], before[:, 2] + before[:, 5])
    assert np.array_equal(np.delete(after, 2, 1), np.delete(before, [2, 5], 1))
    assert np.array_equal(np.delete(model.word_probabilities(), 2, 1), np.delete(words, [2, 5], 1))
    assert model.labels == (*labels[:2], "Both", *labels[3:5], *labels[6:])
    assert dict(zip(numbers["old"], numbers["new"], strict=True)) == dict(
        enumerate([0, 1, 2, 3, 4, 2, 5, 6])
    )


def test_a_dropped_topic_gives_its_words_to_no_other(trained):
    model, texts = TopicModel(trained[0]), trained[1]
    before = shares(model, texts)
    assert model.drop(1)["new"].count(None) == 1
    after, kept = shares(model, texts), np.delete(before, 1, 1)
    is_placed = ~np.isnan(after[:, 0])
    assert np.allclose(after[is_placed], (kept / kept.sum(axis=1, keepdims=True))[is_placed])
    assert is_placed[before[:, 1] < 0.5].all()
    assert np.isnan(shares(model, [" ".join(TopicModel(trained[0]).top_words(6)[1])])).all()


def test_a_split_keeps_the_other_topics_and_all_of_the_words(trained):
    model, texts = TopicModel(trained[0]), trained[1]
    before, labels = shares(model, texts), model.labels
    model.split(1, texts, into=3)
    pieces, weights = [1, 8, 9], trained[0].weights
    assert np.array_equal(np.delete(model.fitted.weights, pieces, 1), np.delete(weights, 1, 1))
    assert np.allclose(model.fitted.weights[:, pieces].sum(axis=1), weights[:, 1], rtol=1e-5)
    assert np.delete(model.labels, pieces).tolist() == np.delete(labels, 1).tolist()
    assert len(set(model.labels)) == 10
    assert (
        np.abs(np.delete(shares(model, texts), pieces, 1) - np.delete(before, 1, 1)).mean() < 0.005
    )


def test_a_split_parts_two_subjects_that_were_fused():
    model = topictool.train(TEXTS, 4, plain=True, phrases=False)
    fruit, cars = shares(model, TEXTS[:2]).argmax(axis=1).tolist()
    model.merge(fruit, cars)
    model.split(min(fruit, cars), TEXTS)
    found = {frozenset(words) for words in model.top_words(10)}
    assert found == set(map(frozenset, SUBJECTS.values()))


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_edits_is_undone_exactly_from_the_file(trained, workdir, seed):
    rng, (fitted, texts) = np.random.default_rng(seed), trained
    TopicModel(fitted).save("m.topics")
    edits = {
        "label": lambda model, k: model.label(k, f"name {rng.integers(1e9)}"),
        "merge": lambda model, k: model.merge(k, (k + 1) % model.n_topics),
        "reduce": lambda model, k: model.merge(to=model.n_topics - 1),
        "drop": lambda model, k: model.drop(k),
        "split": lambda model, k: model.split(int(model.fitted.sizes.argmax()), texts),
        "update": lambda model, k: model.update(rng.choice(texts, 20).tolist(), allow_repeats=True),
    }

    def state():
        model = topictool.load("m.topics")
        tables = (model.topics(), model.info(), model.infer(texts[:20]), model.export("topic-keys"))
        return [table.to_text("tsv") for table in tables]

    states = []
    for name in rng.permutation([*edits, "split", "update"]):
        states.append(state())
        with topictool.edit("m.topics") as model:
            edits[name](model, int(rng.integers(model.n_topics)))
        assert state() != states[-1]
    assert model.info()["property"][-8:] == [f"edit {n}" for n in range(1, 9)]
    while states:
        with topictool.edit("m.topics") as model:
            model.undo()
        assert state() == states.pop()
    with pytest.raises(InputError, match="no edit to undo"):
        model.undo()
    assert not list(workdir.glob("*.previous.[0-9]"))


def test_edits_travel_with_the_file_but_an_update_needs_its_earlier_model(run, refused, workdir):
    run(f"train {NOTES} -k 5 --iterations 20")
    before = run("topics").stdout
    for edit in ("merge 0 1", "label 2 Mine", f"split 0 {NOTES}", "drop 3"):
        run(edit)
    shutil.copy("model.topics", "copy.topics")
    for _ in range(4):
        run("undo -m copy.topics")
    assert run("topics -m copy.topics").stdout == before
    run("update corpora/triage/note.txt")
    assert b"before_edit" not in Path("model.topics").read_bytes()
    shutil.copy("model.topics", "alone.topics")
    assert "not beside this one" in refused("undo -m alone.topics")


def test_nightly_updates_keep_a_bounded_number_of_models(workdir):
    topictool.train(TEXTS, 4, plain=True, output="m.topics")
    for night in range(14):
        with topictool.edit("m.topics") as model:
            model.update(synthetic_texts(3, night + 1))
    assert len(list(workdir.glob("m.topics*"))) == 12
    for night in range(10):
        with topictool.edit("m.topics") as model:
            model.undo()
        assert model.fitted.training.documents == 240 + 3 * (13 - night)


def test_an_edited_model_works_with_every_other_command(run):
    run(f"train {NOTES} -k 10 --seed-words corpora/triage/seeds.txt --iterations 40")
    for edit in ("merge Allergy Cold/URI", "drop Pneumonia", f"split 0 {NOTES}", "merge --to 6"):
        run(edit)
    visits, note = "corpora/triage/visits.csv", "corpora/triage/note.txt"
    header = run(f"infer {note}").stdout.splitlines()[0]
    assert header.endswith("topic_5")
    for command in (
        *(f"infer {note} --explain --format {form}" for form in ("table", "jsonl")),
        *(f"infer {visits} -o r.xlsx", f"evaluate {visits}", f"evaluate {visits} --against site"),
        *(f"similar {note} {visits}", "generate -n 2", f"trends {visits} --by site", "themes"),
        *(f"report {visits} --by date --excerpts -o r.html", f"documents 5 {visits}", "info"),
        *(f"export {what} {visits} -o -" for what in ("doc-topics", "pyldavis")),
        *("export topic-words -o -", f"train {NOTES} --align model.topics -o next.topics"),
        f"update {note}",
    ):
        assert "Pneumonia" not in run(command).stdout or command == "info", command
    assert run(f"infer {note}").stdout.splitlines()[0] == header


def test_a_mapped_model_gives_the_same_answers(run, monkeypatch):
    run(f"train {NOTES} -k 6 --iterations 20")
    for edit in ("merge 1 4", "drop 0", f"split 1 {NOTES}"):
        run(edit)
    commands = ["infer corpora/triage/note.txt", "infer corpora/triage/note.txt --explain"]
    expected = [run(command).stdout for command in commands]
    monkeypatch.setattr("topictool.topics.storage._CHECKED_AT_ONCE", 0)
    assert [run(command).stdout for command in commands] == expected


def test_an_explanation_names_the_words_of_a_dropped_topic():
    model = TopicModel(bank_model())
    model.drop("Money")
    mixed, lost = model.infer(["money loan river stream", "money loan"], explain=True)
    assert [word["dropped"] for word in mixed["words"]] == [*["dropped topic"] * 2, None, None]
    assert (mixed["best"], lost["best"], lost["tokens"]) == ("River", None, 2)
    assert "only dropped topics" in model.infer("money loan").to_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("merge 0 9", "no topic '9'"),
        ("merge 0 1 --label rest", "Another topic is called"),
        ("merge 1 2 --label topic_0", "already means topic 0"),
        ("merge --to 3", "a smaller number"),
        ("drop 0 1 2", "every topic"),
        ("split 0 corpora/triage/note.txt", "too few to split"),
        ("themes -n 4", "no more than that"),
    ],
)
def test_an_impossible_edit_is_refused_and_changes_nothing(refused, workdir, command, cause):
    TopicModel(bank_model()).save("model.topics")
    before = (workdir / "model.topics").read_bytes()
    assert cause in refused(command)
    assert (workdir / "model.topics").read_bytes() == before


@pytest.mark.parametrize("command", ["merge", "merge 0 Money", "merge 0 1 --to 2"])
def test_a_merge_needs_topics_or_a_number(run, command):
    TopicModel(bank_model()).save("model.topics")
    assert "--to" in run(command, status=2).stderr


def test_people_see_runs_of_shifted_numbers_as_one_row(trained):
    lines = TopicModel(trained[0]).merge(1, 2, label="Both").to_text().splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "1 1 Both",
        "2 1 Both",
        "3 to 7 2 to 6 (5 others)",
    ]
    assert all(a < b for a, b in itertools.pairwise(TopicModel(trained[0]).drop(7)["old"]))

"""A program that follows a release's manual keeps working."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import click
import pytest

import topictool
from docs.reference import commands
from tests.manual import check_examples, examples_of
from tests.shell import lines_from

RELEASE = Path(__file__).parent / "e821b0e"
ROOT = Path(__file__).parents[2]

# From CHANGELOG.md, for the examples whose figures a changed default moves.
UPGRADE_STEPS = {
    "train corpora/cars/documents.txt": "--min-documents 1 --plain",
    "train corpora/triage/notes.txt": "--no-lemmas --plain",
    "seeds.txt -o triage.topics": "-k 12",
    "graph.txt -o fit.bif": "--prior 1",
}

# Examples that today's manual still has word for word are run by its own test.
TODAYS = [examples_of(page) for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
PAGES = [page for page in sorted(RELEASE.glob("manual/*")) if examples_of(page) not in TODAYS]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_print_what_they_did(page, tmp_path):
    # After the first few, a sampled topic's words are near ties.
    text = re.sub(r"(█\S* +(?:\w+ ){5})[\w ]+ \.\.\.", r"\1...", page.read_text())
    for command, step in UPGRADE_STEPS.items():
        text = text.replace(command, f"{command} {step}")
    (upgraded := tmp_path / page.name).write_text(text)
    (folder := tmp_path / "work").mkdir()
    check_examples(upgraded, folder)


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_pipelines_run(workdir):
    recipes = re.findall(r"(?ms)^```sh\n(.*?)^```", (RELEASE / "manual/pipelines.md").read_text())
    assert len(recipes) == 9
    assert all(lines_from(recipe, workdir) for recipe in recipes)


def test_the_python_examples_give_what_they_did(workdir):
    text = (RELEASE / "manual/python.md").read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted) == (0, 15)


def test_the_python_names_are_there_and_can_be_inspected():
    model = topictool.TopicModel
    names = "InputError Reading TermChoices TopicEstimator load query read_network train"
    calls = [getattr(topictool, name) for name in names.split()[1:]]
    for call in (*calls, model.infer, model.save, model.top_words, model.word_probabilities):
        assert inspect.signature(call).parameters
    assert issubclass(topictool.InputError, ValueError)


def spellings(command):
    for parameter in command.params:
        is_option = isinstance(parameter, click.Option)
        names = [*parameter.opts, *parameter.secondary_opts] if is_option else ["ARGUMENT"]
        yield from names
        choices = getattr(parameter.type, "choices", ())
        yield from (f"{name}={choice}" for name in names for choice in choices)


def test_every_command_option_and_choice_is_still_taken():
    todays = dict(commands())
    for line in (RELEASE / "options.txt").read_text().splitlines():
        name, _, options = line.partition(":")
        assert set(options.split()) <= set(spellings(todays[name])), name

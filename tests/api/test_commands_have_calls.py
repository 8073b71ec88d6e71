"""Python can do all that the command line can, under the same names."""

import ast
import inspect
import re
from pathlib import Path
from typing import Unpack, get_args, get_origin

import click
import pytest

import topictool
from topictool.cli.main import topictool as command_line

NOTES, VISITS = Path("corpora/triage/notes.txt"), Path("corpora/triage/visits.csv")
NOTE = Path("corpora/triage/note.txt")


def commands(group=command_line, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def calls_of(words):
    homes = [getattr(topictool, words[0])] if words[1:] else [topictool, topictool.TopicModel]
    return [getattr(home, words[-1]) for home in homes if callable(getattr(home, words[-1], None))]


def arguments_of(call):
    for name, parameter in inspect.signature(call).parameters.items():
        assert name == "self" or parameter.annotation is not parameter.empty
        if get_origin(parameter.annotation) is Unpack:
            yield from get_args(parameter.annotation)[0].__annotations__
        else:
            yield "model" if name == "self" else name


@pytest.mark.parametrize(
    ("words", "command"), list(commands()), ids=[" ".join(w) for w, _ in commands()]
)
def test_a_command_has_a_documented_call_that_takes_its_options(words, command):
    calls = calls_of(words)
    assert calls and all(call.__doc__ for call in calls)
    options = {option.name for option in command.params} - {"output_format"}
    assert options <= {name for call in calls for name in arguments_of(call)}


def test_the_library_names_parameters_and_not_flags():
    flags = {flag for _, c in commands() for p in c.params for flag in p.opts if flag[:2] == "--"}
    flags.remove("--observable")  # which `diagnose` has always had on its page
    package = Path(topictool.__file__).parent
    for path in set(package.rglob("*.py")) - set(package.glob("cli/**/*.py")):
        for node in ast.walk(tree := ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""  # a docstring
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        assert not flags.intersection(re.findall(r"--[a-z-]+", " ".join(map(str, texts)))), path


def test_calls_give_their_commands_rows(run):
    model = topictool.train(NOTES, 4, lines=True, iterations=10, output="model.topics")
    tables = {
        "topics --top 3": model.topics(3),
        "info": model.info(),
        f"infer {VISITS} --keep site": model.infer(VISITS, keep="site"),
        f"infer {NOTE} --explain": model.infer(NOTE, explain=True),
        f"tokenize {NOTE}": model.tokenize(NOTE),
        f"tokenize {NOTE} --stem --explain": topictool.tokenize(NOTE, stem=True, explain=True),
        f"evaluate {VISITS}": model.evaluate(VISITS),
        f"similar {NOTE} {VISITS} -n 3": model.similar(NOTE.read_text(), VISITS, top=3),
        "generate -n 3 --seed 1": model.generate(3, seed=1),
        f"trends {VISITS} --by site --topic 1": model.trends(VISITS, by="site", topics=1),
    }
    for command, table in tables.items():
        for form in ("table", "tsv", "jsonl"):
            assert run(f"{command} --format {form}").stdout == table.to_text(form), command
        assert len(table.to_pandas()) == len(table.to_polars()) == len(table) > 0
        assert table._repr_html_() and table.to_text().startswith(repr(table)[:20])
    assert run("export topic-keys -o -").stdout == model.export("topic-keys").to_text()
    run(f"report {VISITS} --by site -o report.html")
    assert Path("report.html").read_text() == model.report(VISITS, by="site")
    assert run(f"update {NOTE}").stdout == model.update(NOTE).to_text("tsv")

"""Training that saves its state beside its model, and resumes. See docs/large-corpora.md."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from topictool.core.errors import InputError, counted
from topictool.core.files import keep_copy
from topictool.core.outputs import Output
from topictool.core.progress import Stop, progress, stop_requests
from topictool.core.tensors import Format, Tensors, write_tensors
from topictool.corpus.corpus import Corpus
from topictool.topics.methods import METHODS
from topictool.topics.model import Model
from topictool.topics.settings import Settings, State, Step
from topictool.topics.training import train_model

log = logging.getLogger(__name__)

# Raise the version whenever a trainer would go on differently from the same state.
STATE = Format(
    "training state", version=2, suffix=".state", cure="leave out `resume` to start again"
)

LEAST_INTERVAL = 5.0  # seconds between saves
_WORK_PER_SAVE = 100  # times as long as the last save took
_PATIENCE = 0.8  # seconds to wait, when asked to stop, for a point at which the state is whole
_NOT_COMPARED = ("cluster", "resumed", "own_priors", "profiles")
_CURE = "give the same input and options as before, or leave out `resume` to start again"


class Checkpoint(NamedTuple):
    step: int
    settings: dict[str, Any]
    corpus: dict[str, Any]
    state: State


def state_output(model_path: Path, inputs: Sequence[Path]) -> Output:
    path = model_path.with_name(f"{model_path.name}{STATE.suffix}")
    return Output(path, STATE.kind._replace(is_private=True), inputs)


def load_state(path: Path) -> Checkpoint:
    file = Tensors(path, STATE)
    stored = file.description
    if stored["version"] != STATE.version:
        raise InputError(f"{path} was saved by an earlier topictool; {STATE.cure}.")
    file.check(file.arrays)  # kernels trust what they are given
    state = State(stored["values"], file.arrays)
    return Checkpoint(stored["step"], stored["settings"], stored["corpus"], state)


def checkpoint_to_resume(path: Path) -> Checkpoint | None:
    if path.exists():
        return load_state(path)
    log.info("There is no saved state at %s, so training starts from the beginning.", path)
    return None


def train_resumably(
    corpus: Corpus,
    settings: Settings,
    threads: int | None,
    checkpoints: Checkpoints | None,
    start: Checkpoint | None,
) -> Model:
    """Train with progress, saving the state now and then and on a request to stop."""
    method, stop, done = METHODS[settings.method], stop_requests.get(Stop()), 0
    if checkpoints and (start := start or checkpoints.left_behind()):
        settings = replace(settings, resumed=checkpoints.take_up(start))
        log.info("Resuming after %s.", counted(start.step, method.step, method.steps))

    def on_step(step: Step) -> None:
        nonlocal done
        advance(step.number - done, f"perplexity {step.perplexity:,.1f}" if step.perplexity else "")
        done, stop.patience = step.number, _PATIENCE if step.state else 0
        if start:
            start.state.arrays.clear()  # which frees their memory
        if checkpoints and checkpoints.due:
            checkpoints.save(step)
        if checkpoints and stop.signal:
            stop.answer()
            checkpoints.save(step)
            raise KeyboardInterrupt

    try:
        with progress("Training", method.steps, settings.iterations) as advance:
            model = train_model(corpus, settings, threads=threads, on_step=on_step)
    except KeyboardInterrupt:
        if checkpoints and checkpoints.saved_step is not None:
            steps = counted(checkpoints.saved_step, method.step, method.steps)
            cure = "add `resume=True` to the same command to go on"
            log.info("%s has the state after %s; %s.", checkpoints.path, steps, cure)
        raise
    steps = counted(model.training.iterations, method.step, method.steps)
    log.info("Stopped after %s: %s.", steps, model.training.stop_reason)
    return model


def check_same_settings(path: Path, saved: Checkpoint, settings: Settings) -> None:
    differences = [
        _worded(name, saved.settings.get(name), value)
        for name, value in _compared(settings).items()
        if json.dumps(saved.settings.get(name)) != json.dumps(value)
    ]
    if differences:
        raise InputError(
            f"{path} was saved with other settings: {'; '.join(differences)}; {_CURE}."
        )


class Checkpoints:
    """The state file of one run."""

    def __init__(self, output: Output, corpus: Corpus, settings: Settings) -> None:
        self.path, self._output = output.path, output
        self._corpus, self._settings = corpus, settings
        self.saved_step: int | None = None
        self._due = monotonic() + LEAST_INTERVAL

    def left_behind(self) -> Checkpoint | None:
        """The state in the file, if it is of this same run. Another run's is moved aside."""
        if not (self.path.exists() and self.path.stat().st_size):
            return None
        try:
            saved = load_state(self.path)
            check_same_settings(self.path, saved, self._settings)
            self.take_up(saved)
        except InputError:
            copy = keep_copy(self.path)
            self.path.unlink()
            log.info("%s is of another run; kept as %s, to move back or delete.", self.path, copy)
            return None
        return saved

    def take_up(self, saved: Checkpoint) -> State:
        """The state to go on from, unless it is of another corpus."""
        was, now = saved.corpus, self._corpus_summary
        if was != now:
            difference = f"of {was['size']}, where this one has {now['size']}"
            if was["size"] == now["size"]:
                difference = (
                    "of the same size, but with other words or columns, or in another order"
                )
            raise InputError(f"{self.path} was saved from another corpus, {difference}; {_CURE}.")
        self.saved_step = saved.step
        return saved.state

    @property
    def due(self) -> bool:
        return monotonic() >= self._due

    def save(self, step: Step) -> None:
        """A failure is only reported: the run may still finish, and the last state is whole."""
        if step.state is None:
            return
        values, arrays = step.state()
        description = {
            "step": step.number,
            "settings": _compared(self._settings),
            "corpus": self._corpus_summary,
            "values": values,
        }
        start, interval = monotonic(), LEAST_INTERVAL
        try:
            write_tensors(self._output, STATE, description, arrays)
            self.saved_step = step.number
        except InputError as error:
            log.info("The state of training was not saved. %s", error)
            interval *= _WORK_PER_SAVE
        self._due = monotonic() + max(interval, _WORK_PER_SAVE * (monotonic() - start))

    @cached_property
    def _corpus_summary(self) -> dict[str, Any]:
        corpus = self._corpus
        digest = hashlib.sha256("\n".join(corpus.vocabulary.words).encode())
        for bags in corpus.bags():
            digest.update(bags.offsets.data)
            digest.update(bags.words.data)
        if covariates := self._settings.profiles:
            digest.update(covariates.profiles.tobytes() + covariates.rows.tobytes())
        return {"size": corpus.summary, "digest": digest.hexdigest()}


def _compared(settings: Settings) -> dict[str, Any]:
    names = (field.name for field in fields(settings) if field.name not in _NOT_COMPARED)
    return {name: getattr(settings, name) for name in names}


def _worded(name: str, was: object, now: object) -> str:
    if was and now and isinstance(now, dict):
        return f"`{name}` had other topics or words"
    return f"`{name}` was {_spelled(was)} and is now {_spelled(now)}"


def _spelled(value: object) -> str:
    if value is None or isinstance(value, bool | dict):
        return "given" if value else "not given"
    return str(value)

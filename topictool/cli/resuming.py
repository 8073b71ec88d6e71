"""Training that shows its progress, saves its state, and can be stopped and resumed."""

from dataclasses import replace
from pathlib import Path

from topictool.cli.stopping import Stop
from topictool.cli.terminal import progress_bar, say
from topictool.core.errors import counted
from topictool.core.outputs import Output
from topictool.corpus.corpus import Corpus
from topictool.topics.checkpoints import Checkpoints, Saved, load_state
from topictool.topics.methods import METHODS
from topictool.topics.model import TopicModel
from topictool.topics.settings import Settings, Step
from topictool.topics.training import train_model

_PATIENCE = 0.8  # seconds to wait, when asked to stop, for a point at which the state is whole


def state_to_resume(path: Path, method: str, resume: bool) -> Saved | None:
    if resume and path.exists():
        return load_state(path)
    if resume:
        cause = "LSA saves no state" if method == "lsa" else f"There is no saved state at {path}"
        say(f"{cause}, so training starts from the beginning.")
    return None


def train_resumably(
    corpus: Corpus,
    settings: Settings,
    threads: int | None,
    *,
    output: Output,
    saved: Saved | None,
    stop: Stop,
) -> TopicModel:
    method, checkpoints, done = METHODS[settings.method], Checkpoints(output, corpus, settings), 0
    if saved := saved or checkpoints.left_behind():
        settings = replace(settings, resumed=checkpoints.take_up(saved))
        say(f"Resuming after {counted(saved.step, method.step, method.steps)}.")

    def on_step(step: Step) -> None:
        nonlocal done
        advance(step.number - done, f"perplexity {step.perplexity:,.1f}" if step.perplexity else "")
        done, stop.patience = step.number, _PATIENCE if step.state else 0
        if saved:
            saved.state.arrays.clear()  # which frees their memory
        if checkpoints.due:
            checkpoints.save(step)
        if stop.signal:
            stop.answer()
            checkpoints.save(step)
            raise KeyboardInterrupt

    try:
        with progress_bar("Training", method.steps, settings.iterations) as advance:
            model = train_model(corpus, settings, threads=threads, on_step=on_step)
    except KeyboardInterrupt:
        if checkpoints.saved_step is not None:
            steps = counted(checkpoints.saved_step, method.step, method.steps)
            cure = "add --resume to the same command to go on"
            say(f"{output.path} has the state after {steps}; {cure}.")
        raise
    steps = counted(model.training.iterations, method.step, method.steps)
    say(f"Stopped after {steps}: {model.training.stop_reason}.")
    return model

"""`topictool hmm`: the commands for hidden Markov models."""

import click

from topictool.cli.hmm.questions import decode, filter_states, score, smooth
from topictool.cli.hmm.sample import sample
from topictool.cli.hmm.train import train
from topictool.cli.hmm.unroll import unroll
from topictool.cli.terminal import Group


@click.group(cls=Group, commands=[filter_states, smooth, decode, score, train, sample, unroll])
def hmm() -> None:
    """Decode, score and train hidden Markov models.

    MODEL is JSON with states, symbols, start, transition and emission. SEQUENCES has a sequence
    on each line, its symbols separated by white space.

    \b
    Example:
      topictool hmm decode corpora/hmm/weather.json corpora/hmm/week.txt
    """

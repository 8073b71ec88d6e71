"""`topictool hmm`: the commands for hidden Markov models."""

import click


@click.group()
def hmm() -> None:
    """Decode, score and train hidden Markov models."""

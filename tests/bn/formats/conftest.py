import pytest

from tests.oracles import joint_table, posterior
from topictool.bn.formats import read_network
from topictool.core.errors import InputError


@pytest.fixture
def read(tmp_path):
    """Read text or bytes from a file whose name gives no hint of its format."""

    def read(content):
        path = tmp_path / "model"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_network(path)

    return read


@pytest.fixture
def refusal(read):
    """The message with which a text is refused, from the file's name on."""

    def refusal(content):
        with pytest.raises(InputError) as caught:
            read(content)
        return "model" + str(caught.value).partition("/model")[2]

    return refusal


@pytest.fixture
def notices(caplog):
    caplog.set_level("INFO", "topictool")
    return caplog


@pytest.fixture(scope="session")
def marginals():
    """Every posterior, as {variable: {state: probability}}, by summing the full joint table."""

    def marginals(network, evidence=None):
        findings = {
            position: variable.states.index(evidence[variable.name])
            for position, variable in enumerate(network.variables)
            if variable.name in (evidence or {})
        }
        joint = joint_table(network, findings)
        return {
            variable.name: dict(zip(variable.states, posterior(joint, position), strict=True))
            for position, variable in enumerate(network.variables)
        }

    return marginals

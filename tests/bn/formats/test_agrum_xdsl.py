import pytest

from topictool.bn.formats import parse_network
from topictool.bn.formats.source import Source
from topictool.core.errors import InputError

TEXT = """<smile><nodes>
<cpt id="a"><state/><state/><probabilities>.5 .5</probabilities></cpt>
<cpt id="b"><state/><state/><state/><probabilities>.2 .3 .5</probabilities></cpt>
<cpt id="c"><state/><state/><parents>a b</parents>
<probabilities>.1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4</probabilities></cpt>
</nodes><extensions><genie app="{}"/></extensions></smile>"""


def first_column(writer):
    return parse_network(Source("x", TEXT.format(writer))).factors[2].table[..., 0].tolist()


def test_rows_are_read_in_the_order_of_the_program_that_wrote_them():
    assert first_column("GeNIe 4.0") == [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]
    assert first_column("aGrUM 3.3.1") == [[0.1, 0.3, 0.5], [0.2, 0.4, 0.6]]


def test_a_version_whose_order_is_unknown_is_refused():
    with pytest.raises(InputError, match=r"line 4, node c: aGrUM 9\.0 .* BIF"):
        first_column("aGrUM 9.0")

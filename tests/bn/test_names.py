import pytest

from topictool.bn.model import Network, Variable
from topictool.bn.names import find_finding, find_state, find_variable
from topictool.core.errors import InputError

NETWORK = Network(
    "names",
    (
        Variable("rate", ("low", "LOW", "<5", ">5"), "Heart rate"),
        Variable("Rate", ("x",), "Breathing"),
        Variable("a=b", ("=c", "very_high"), "rate"),
        Variable("caf\u00e9", ("x",)),
    ),
    (),
)


@pytest.mark.parametrize(
    ("name", "position"),
    [("rate", 0), ("Rate", 1), ("heart_RATE", 0), (" breathing", 1), ("CAFE\u0301", 3)],
)
def test_an_exact_name_wins_and_a_loose_one_or_a_label_will_do(name, position):
    assert find_variable(NETWORK, name) == position


def test_an_ambiguous_name_is_never_guessed():
    with pytest.raises(InputError, match="one of rate, Rate"):
        find_variable(NETWORK, "RATE")
    with pytest.raises(InputError, match="one of low, LOW"):
        find_state(NETWORK, 0, "Low")
    with pytest.raises(InputError, match="no state '5'"):
        find_state(NETWORK, 0, "5")


def test_yes_means_true_only_where_the_states_are_those_two_answers():
    states = [("FALSE", "True"), ("yes", "no"), ("N", "Y"), ("yes", "no", "unsure")]
    network = Network("answers", tuple(Variable(str(each), each) for each in states), ())
    assert [find_state(network, 0, name) for name in ("yes", "N")] == [1, 0]
    assert [find_state(network, 1, name) for name in ("TRUE", "false")] == [0, 1]
    for variable in (2, 3):
        with pytest.raises(InputError, match="no state 'true'"):
            find_state(network, variable, "true")


def test_either_side_of_a_finding_may_hold_an_equals_sign():
    assert find_finding(NETWORK, "a=b==c") == (2, 0)
    assert find_finding(NETWORK, "a=b=Very High") == (2, 1)

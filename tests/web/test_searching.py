import pytest

from topictool.web.searching import phrases_of, places_of, searchable


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("pin", "Shipping my PIN, pins", ["PIN"]),
        ('"pin"', "shipping pins", []),
        ("pin*", "shipping pins", ["pin"]),
        ("“exchange rate”", "An Exchange\n rate.", ["Exchange\n rate"]),
        ("exchange_rate", "exchange rate, exchange_rate", ["exchange rate", "exchange_rate"]),
        ("exchange_rate", "rate of exchange. Rate", []),
        ("fee card", "The card's fee", ["card", "fee"]),
        ("can't", "I can\u2019t", ["can\u2019t"]),
        ("c++ $5", "C or C++ at $50 or $5", ["C++", "$5"]),
        ("caf", "café cafe\u0301", []),
        ("汇率 pin", "今天的汇率和PIN码", ["汇率", "PIN"]),
        ("レート", "為替レートは", ["レート"]),
        ("น้ำ", "แม่น้ำโขง", ["น้ำ"]),
        ("환율", "환율은", ["환율"]),
        ("कम", "कमी", []),
        ("कमी", "पानी की कमी।", ["कमी"]),
    ],
)
def test_whole_words_are_found_and_marked(query, text, marked):
    phrases = phrases_of(query)
    assert all(phrase in searchable(text) for phrase in phrases) == bool(marked)
    assert [text[start:end] for start, end in places_of(phrases, text)] == marked


def test_a_query_with_no_word_asks_for_nothing():
    assert phrases_of('_ " " "') == []

"""Recurring text, duplicates and the borrowed parts of messages. All texts here are synthetic."""

import random
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import topictool
from topictool.text.analyzer import Analyzer

WORDS = ["".join(letters) + "um" for letters in product("bdfgkl", "aeiou", "mnprt")]
FOOTER = (
    "This transmission is confidential and intended solely for the addressee. Unauthorised"
    " disclosure, copying or distribution is prohibited."
)
MESSAGE = """From: ann@example.org (Ann Example)
Subject: Re: brake pads
Organization: Example University
X-Newsreader: reader [version 1.1]
Diagnosis: wear

In article <1@example.org>, bob@example.org
(Bob Example) writes:
> My clutch squeals
|> when cold
BE> so it does

Replace the rotors.
--\x20
Ann Example, Keeper of Gears
"""


def prose(rng, length=25):
    return " ".join(rng.choices(WORDS, k=length)).capitalize() + "."


def corpus_with(template, every=2, count=200):
    rng = random.Random(0)
    return [
        template.format(prose(rng), prose(rng)) if n % every == 0 else prose(rng, 50)
        for n in range(count)
    ]


def other_terms(texts, **options):
    words = topictool.ingest(texts, phrases=False, **options).vocabulary.words
    return set(words) - set(WORDS)


@pytest.mark.parametrize(
    "template",
    [
        "{} {}\n\n" + FOOTER,
        "{} " + FOOTER + " {}",
        "{} {} © 2016 Example Press Ltd. All rights reserved.",
        "{} {}\nSent from my telephone",
        "{} {}\n\n[No abstract available]",
        "Chief Concern: {}\nPlan:\n{}",
        "These resources address the diagnosis or management of {} {}",
    ],
)
def test_recurring_text_is_no_term_unless_it_is_asked_for(template):
    assert not other_terms(corpus_with(template))
    assert other_terms(corpus_with(template), keep_boilerplate=True)


@pytest.mark.parametrize(
    ("template", "terms"),
    [
        ("Card lost. {} {}", "card lost"),
        ("Card lost\n{}\n{}", "card lost"),
        ("{} {}\nDenies chest pain.", "no_chest no_pain"),
        ("Hi team, my new debit card is not working. {} {}", "debit card no_working"),
        ("{} {}\nMy card is not working, please help", "card no_working"),
        ("{} {}\nPatient denies chest pain at this time.", "no_chest no_pain"),
        ("{} {}\nSuicidal ideation: denied", "no_suicidal no_ideation"),
        ("{} {}\nDiagnosis: atrial flutter", "atrial flutter"),
        (
            "{} Alert, oriented, resting comfortably, skin warm and dry, denies chest pain. {}",
            "no_chest no_pain",
        ),
        ("{}\nFever: high\n{}", "fever high"),
        ("{}\nPets: yes\n{}", "pets"),
        (
            "{} Denies fever, chills, nausea, vomiting, cough, rash, headache or dizziness. {}",
            "no_rash",
        ),
    ],
)
def test_what_many_people_write_stays(template, terms):
    assert other_terms(corpus_with(template)) >= set(terms.split())


def test_a_few_words_in_chance_orders_are_neither_boilerplate_nor_duplicates():
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS[n % 2 :: 50], k=500)) for n in range(100)]
    assert topictool.ingest(texts, phrases=False).n_tokens == 50_000


def test_a_licence_in_three_books_goes_however_they_are_cut():
    rng = random.Random(0)
    books = ["\n\n".join([*(prose(rng) for _ in range(30)), FOOTER]) for _ in range(3)]
    for split in (None, "paragraphs", 7):
        assert not other_terms(books, split=split)


def test_new_documents_are_treated_alike_and_the_model_holds_none_of_it(run):
    Path("notes.txt").write_text("\n".join(corpus_with("{} {} " + FOOTER)))
    assert "Set aside 1,000 tokens of recurring text" in run("train notes.txt --lines -k 2").stderr
    assert b"addressee" not in Path("model.topics").read_bytes()
    model, text = topictool.load("model.topics"), prose(random.Random(1))
    found = model.infer([text, f"{text} {FOOTER}", FOOTER])
    assert (found.tokens.tolist(), found.unknown.tolist()) == ([25, 25, 0], [0, 0, 0])
    assert np.array_equal(*found.mixtures[:2])
    rows = model.tokenize(f"{text} {FOOTER}", explain=True)
    assert [row["term"] for row in rows if row["term"]] == model.analyzer(text)
    assert {row["text"] for row in rows if row["dropped"] == "boilerplate"} >= {"addressee"}


def test_a_stored_corpus_gives_the_same_and_an_update_learns_a_new_footer(workdir):
    texts = corpus_with("{} {}\nSent from my telephone")
    topictool.ingest(texts, output="notes.corpus")
    model = topictool.train("notes.corpus", 2, iterations=5)
    assert model.analyzer == topictool.train(texts, 2, iterations=5).analyzer
    rng = random.Random(1)
    model.update([f"{prose(rng)} {FOOTER}" for _ in range(20)])
    assert set(model.vocabulary.words) == set(WORDS)


def test_exact_and_near_duplicates_count_once_but_keep_their_rows(workdir):
    rng = random.Random(0)
    originals = [prose(rng, 100) for _ in range(100)]
    edited = [text.replace(text.split()[50], "changed", 1) for text in originals[:50]]
    halves = [f"{text[:300]} {prose(rng, 50)}" for text in originals[50:]]
    texts = [*originals, *edited, *halves, originals[0].upper()]
    corpus = topictool.ingest(texts, output="counts.ldac")
    is_counted = np.array(corpus.documents()["tokens"]) > 0
    assert is_counted.tolist() == [True] * 100 + [False] * 50 + [True] * 50 + [False]
    assert "0" not in Path("counts.ldac").read_text().splitlines()
    assert topictool.Vectorizer().fit_transform(texts).sum(axis=1).min() > 0


def test_a_common_short_complaint_keeps_its_words_and_a_placeholder_does_not():
    texts = [*corpus_with("{} card {}"), *["Card swallowed"] * 30, *["[Abstract withheld]"] * 30]
    assert other_terms(texts) == {"card", "swallowed"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_message_keeps_its_subject_and_its_own_words(line_end, monkeypatch):
    monkeypatch.setattr("topictool.text.messages._OPENING", 0)
    analyzer, text = Analyzer(drops_boilerplate=True), MESSAGE.replace("\n", line_end)
    assert analyzer(text) == ["brake", "pads", "diagnosis", "wear", "replace", "rotors"]
    dropped = {
        text[start:end].split()[-1]: reason for start, end, _, reason in analyzer.explain(text)
    }
    assert dropped["1.1]"] == "message header"
    assert (dropped["writes:"], dropped["Gears"]) == ("quoted reply", "signature")


@pytest.mark.parametrize(
    "text",
    [
        "Nodule\n> 5 mm across\n> 2 sites",
        "Orwell wrote:\n> clocks were striking thirteen",
        "From: London\nTo: Paris\nDelay: long",
        "Plan\n--\nRest and fluids",
    ],
)
def test_what_only_looks_like_a_message_loses_nothing(text):
    assert Analyzer(drops_boilerplate=True)(text) == Analyzer()(text)


@pytest.mark.parametrize("split", ["paragraphs", 1, 2, 5])
def test_cutting_into_passages_changes_no_term(split):
    texts = [
        "She denies fever, chills or nausea. Has cough.",
        "Cough for two days, and denies\nfever or rash.\n\nThe govern-\nment said so.",
        MESSAGE,
    ]
    for text in texts:
        whole = topictool.tokenize(text)["terms"][0]
        assert [
            term for terms in topictool.tokenize(text, split=split)["terms"] for term in terms
        ] == whole
        assert [
            term for term in topictool.tokenize(text, split=split, explain=True)["term"] if term
        ] == whole


def test_a_reply_keeps_the_opening_of_what_it_quotes_in_whole_words():
    quoted = "> clutch squeals\n" * 10 + "Indeed.\n" + "> gearbox grinds\n" * 10 + "> exhaust\n"
    terms = Analyzer(drops_boilerplate=True)(f"On 5 May, Ann wrote:\n{quoted}Replace the rotors.")
    assert terms.count("clutch") == 10 and 5 < terms.count("gearbox") < 10
    assert set(terms) == {"clutch", "squeals", "gearbox", "grinds", "replace", "rotors"}


def test_a_quotation_that_recurs_is_set_aside_whole():
    quoted = "\nOn 5 May, Ann wrote:\n> " + FOOTER
    assert other_terms(corpus_with("{}" + quoted + "\n{}")) == set()


def test_outlook_quotes_all_below_its_fields_unless_the_message_is_forwarded():
    fields = "-----Original Message-----\nFrom: Ann\nSent: Monday\nSubject: brakes\n\n"
    below = f"{fields}{'Clutch squeals. ' * 30}Exhaust"
    analyzer = Analyzer(drops_boilerplate=True)
    assert {*analyzer(f"Replace rotors.\n\n{below}")} == {"replace", "rotors", "clutch", "squeals"}
    assert analyzer(f"Replace rotors.\n\n{fields}Clutch\n{below}") == [
        "replace",
        "rotors",
        "clutch",
    ]
    for above in ("", "Subject: Fwd: brakes\n\nSee below.\n\n"):
        assert analyzer(above + below)[-1] == "exhaust"


def test_a_message_may_have_underlined_headings_and_comparisons():
    text = "From: a@example.org\nTo: b\n\nFindings\n--\nmass in lung\n>100 pulse"
    assert Analyzer(drops_boilerplate=True)(text) == ["findings", "mass", "lung", "pulse"]


def test_a_ticket_that_is_sent_again_and_again_keeps_no_name():
    texts = [*corpus_with("{} refund {}"), *["Zorbek Quill wants a refund"] * 12]
    assert other_terms(texts) == {"refund"}


def test_a_phrase_that_a_cut_divides_goes_whole_with_the_first_passage(workdir):
    model = topictool.train(corpus_with("{} credit card {}"), 2, iterations=2)
    topictool.ingest(["lost credit card today"], split=2, output="cut.corpus")
    for given, options in (("lost credit card today", {"split": 2}), (Path("cut.corpus"), {})):
        assert model.tokenize(given, **options)["terms"] == [["lost", "credit_card"], ["today"]]


def test_a_corpus_of_a_few_texts_over_and_over_keeps_its_words():
    assert other_terms(["river bank", "money loan"] * 20) == {"river", "bank", "money", "loan"}

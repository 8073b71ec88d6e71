import json
import math
import random
import unicodedata
import weakref

import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.negation import outcomes, precision_and_recall
from topictool.core.errors import InputError
from topictool.corpus.vocabulary import Vocabulary
from topictool.text import lexicon
from topictool.text.analyzer import Analyzer
from topictool.text.languages import stop_words_of
from topictool.text.shard import Shard

analyze = Analyzer()


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("L arm, hep B, O2 92%, c/o CP, covid-19", "l arm hep b o2 c/o cp covid-19"),
        ("J45.909 S72.001A M54.50", "j45.909 s72.001a m54.50"),
        ("银行卡不能用", "银行卡 不用"),
        ("the back of the fire system", "back fire system"),
        ("Hepatitis A is a virus", "hepatitis a virus"),
        ("visit https://x.org/a?b=1, www.foo.de or example.com/page.", "visit"),
        ("mail (bob.o'neil+x@mail.co.uk), <zoë@b.edu>", "mail"),
        ("MRN123456 A1234567 3.5 1,000 120/80 2021-03-04 10mg 3rd ٣٤", ""),
        ("MRN:AB1234, (mrn#X-12) mRNA:b12", "mrna b12"),
        ("MRN: AB1234 fell; mrn # X-12. MRN: unknown", "fell mrn unknown"),
        ("The WHO told us who uses IT (US).", "WHO told uses IT US"),
        ("NO FEVER\nITCHY RASH", "no_fever itchy rash"),
        ("Mrn: AB1234 fell", "fell"),
        ("PT WHO FELL SAYS IT HURTS", "pt fell says hurts"),
        (
            "govern-\nment hy\xad\r\n  phen Regie¬\nrung pa- \nper",
            "government hyphen regierung paper",
        ),
        ("pre-\nand post-war Franco-\nGerman so -\nsaid", "pre post-war franco german said"),
        ("B12 HbA1c x86 5-HT C++ R&D U.S.", "b12 hba1c x86 5-ht c++ r&d u.s"),
        ("fever/chills end.Next one--two x-ray", "fever chills end next two x-ray"),
        ("The patient’s arm doesn’t hurt; it's “fine”", "patient arm no_hurt fine"),
        (
            "ＣＯＶＩＤ－１９ ﬁne Straße İzmir hy\xadphen Acme™",
            "covid-19 fine strasse izmir hyphen acme",
        ),
        ("\x1b[1;32mgreen\x1b[0m text", "green text"),
        ("l'homme qu’il dit-il", "homme il dit"),
        ("हिन्दी भाषा। ΟΔΟΣ العربية 한국어", "हिन्दी भाषा οδος العربية 한국어"),
        ("机器学习的目的", "机器 学习 的 目的"),
        ("東京でコンピューターを使う", "東京 コンピューター 使"),
        ("ไข้สูง", "ไข้สู สูง"),
        ("M4$%^@#9A(*&^B%$#@!C~}{|D<>?E=+F[]G`H$%^I@#J", ""),
    ],
)
def test_text_becomes_terms(text, terms):
    assert analyze(text) == terms.split()


def test_an_analyzers_cache_is_freed_with_it():
    analyzer = Analyzer()
    analyzer("机器学习, fever/chills")
    cache = weakref.ref(analyzer._lexicon)
    del analyzer
    assert cache() is None


def test_an_accent_is_one_letter_however_it_was_typed():
    assert analyze(unicodedata.normalize("NFD", "CAFÉ café")) == ["café", "café"]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("no chest pain, back pain", "no_chest no_pain back pain"),
        ("Denies fevers", "no_fevers"),
        ("Denies chest pain, took aspirin", "no_chest no_pain took aspirin"),
        ("Denies:\nFever\nChills\n\ncough", "no_fever no_chills cough"),
        ("negative for cough, chills or nausea", "negative no_cough no_chills no_nausea"),
        ("no fever but has cough", "no_fever cough"),
        ("No fever. Cough.", "no_fever cough"),
        ("No fever\nCough", "no_fever cough"),
        ("No fever\rCough", "no_fever cough"),
        ("denies fever, chills,\r\nnausea or\r\nrash", "no_fever no_chills no_nausea no_rash"),
        ("denies fever, reports cough", "no_fever reports cough"),
        ("denies fever, cough for 3 days", "no_fever cough days"),
        ("no fever and the cough is worse", "no_fever cough worse"),
        ("denies shortness of breath", "no_shortness no_breath"),
        ("does not have a fever", "no_fever"),
        ("Fever: no. Cough: yes.", "no_fever cough"),
        ("pneumonia not ruled out", "pneumonia ruled"),
        ("no improvement in cough", "improvement cough"),
        ("the cough is not normal", "cough no_normal"),
        ("There is no doubt that rockets fly", "doubt rockets fly"),
        ("Without water plants die", "water plants die"),
        ("She denied the allegations", "denied allegations"),
        ("no c/o chest pain", "c/o no_chest no_pain"),
        ("denies that she has fever", "no_fever"),
        ("He denies that he has money", "denies money"),
        ("neg fever", "neg no_fever"),
        ("-fever, -cough, +nausea", "no_fever no_cough nausea"),
        ("ROS: +nausea,-rash", "ros nausea no_rash"),
        ("-fever\n-cough, rash\n- nausea\n-pain + chills", "fever cough rash nausea pain chills"),
        ("day 3 - fever, cc -ansi -pedantic", "day fever cc ansi pedantic"),
        ("(-) fever (+) cough (-)rash", "no_fever cough no_rash"),
        ("fever (-), cough (+)", "no_fever cough"),
        ("rash (-) cough (+)", "no_rash cough"),
        ("cough (+) chest pain (-) rash (-)", "cough no_chest no_pain no_rash"),
        ("Fever? No", "no_fever"),
        ("Fever? No Cough? Yes", "no_fever cough"),
        ("Rockets? No.", "rockets"),
        ("Fever: no", "no_fever"),
        ("cough: yes\nfever: no\nchest pain: yes", "cough no_fever chest pain"),
        ("fever -ve, cough +ve", "no_fever cough"),
        ("Ø fever", "no_fever"),
        ("no evidence of pneumonia on cxr", "no_evidence no_pneumonia cxr"),
        ("denies pain on exertion, fever", "no_pain exertion no_fever"),
        ("not breathing", "no_breathing"),
        ("can't breathe, unable to swallow", "no_breathe unable no_swallow"),
        ("can't stop vomiting, cannot exclude pneumonia", "stop vomiting exclude pneumonia"),
    ],
)
def test_a_denial_ends_where_a_reader_would_end_it(text, terms):
    assert analyze(text) == terms.split()


def test_negation_holds_up_on_sentences_it_was_not_tuned_to():
    precision, recall = precision_and_recall(outcomes())
    assert precision > 0.9
    assert recall > 0.85


def test_denials_do_not_depend_on_the_stop_list():
    assert Analyzer(stop_words=())("no fever but cough") == ["no", "no_fever", "but", "cough"]
    assert Analyzer(stop_words=("no", "or", "fever"))("no fever or cough") == ["no_cough"]


def test_phrases_join_only_neighbours_and_the_first_listed_wins():
    phrases = Analyzer(phrases=(("sore", "throat"), ("throat", "swab"), ("very", "sore")))
    assert phrases("Sore throat swab, no sore throat") == ["sore_throat", "swab", "no_sore_throat"]
    assert phrases("sore, throat; sore in throat; sore 2 throat") == ["sore", "throat"] * 3


def test_each_span_has_its_term_or_a_reason():
    text = "Denies sore  throat, the ﬁne cafe\u0301 MRN123456 a@b.org"
    spans = Analyzer(phrases=(("sore", "throat"),)).explain(text)
    assert [(text[span.start : span.end], span.term or span.reason) for span in spans] == [
        ("Denies", "negation cue"),
        ("sore  throat", "no_sore_throat"),
        ("the", "stop word"),
        ("ﬁne", "fine"),
        ("cafe\u0301", "café"),
        ("MRN123456", "record number"),
        ("a@b.org", "e-mail address"),
    ]


def test_a_rejoined_word_spans_both_lines():
    text = "The gov-\r\n ern-\nment, Regie¬\nrung fell"
    spans = [(text[span.start : span.end], span.term) for span in analyze.explain(text)[1:]]
    assert spans == [
        ("gov-\r\n ern-\nment", "government"),
        ("Regie¬\nrung", "regierung"),
        ("fell", "fell"),
    ]


def test_the_french_state_is_no_stop_word():
    assert Analyzer(stop_words=tuple(stop_words_of("french")))("l'État était") == ["état"]


def test_a_word_known_only_within_a_phrase_is_unknown():
    vocabulary = Vocabulary.of_shard(Shard.of_terms([["sore_throat", "knee"]]))
    assert vocabulary.encode(Shard.of_terms([["sore", "knee"]])).words.tolist() == [1]


def random_texts(count):
    words = "no denies not or and sore throat fever hep a the 3 é ﬁ 机器 的 ไข้ İ x@y.org"
    parts = [*words.split(), *",.:/'-_()\"\n\r\t\0\u0301\xad¨\ud800", "-\n", "(-)", *" " * 30]
    rng = random.Random(0)
    return ["".join(rng.choices(parts, k=rng.randrange(40))) for _ in range(count)]


def test_a_text_gets_the_same_terms_alone_in_a_batch_and_explained(monkeypatch):
    monkeypatch.setattr(lexicon, "_MOST_CHUNKS", 100)
    analyzer, texts = Analyzer(phrases=(("sore", "throat"), ("hep", "a"))), random_texts(1500)
    batch = analyzer.finish(analyzer.analyse(texts)).term_lists()
    for text, terms in zip(texts, batch, strict=True):
        spans = analyzer.explain(text)
        assert analyzer(text) == terms == [span.term for span in spans if span.term]
        assert all(0 <= span.start <= span.end <= len(text) for span in spans)
        assert " ".join(terms).split() == terms


@pytest.mark.parametrize("unit", ["a.", "a@", "l'", "1-", "é_", "(", "www.", "no cough, ", "机"])
def test_long_runs_do_not_overflow_the_stack_or_give_long_terms(unit):
    assert all(len(term) <= 64 for term in analyze(unit * 20_000))


def test_a_model_of_ready_made_terms_reads_ordinary_text():
    plain = Analyzer.for_terms(["money", "bank", "the", "NASA", "Apple", "apple", "1984", "a.out"])
    text = "Money, bank. No the nasa (1984) Apple apple a.out"
    assert " ".join(plain(text)) == "money bank no the NASA 1984 Apple apple a.out"
    assert Analyzer.for_terms([".", "bank"])("Bank\nBank") == ["bank", "bank"]


def test_an_analyzer_survives_json_and_refuses_a_later_version():
    analyzer = Analyzer(languages=("french",), stem=True, phrases=(("a", "b"),))
    stored = json.loads(json.dumps(analyzer.to_json()))
    assert Analyzer.from_json(stored) == analyzer
    with pytest.raises(InputError, match="later topictool"):
        Analyzer.from_json(stored | {"version": 99})


def test_scikit_learn_can_use_and_copy_an_analyzer():
    stemming = Analyzer(stem=True)
    assert stemming("coughing") == ["cough"]
    vectorizer = clone(CountVectorizer(analyzer=stemming))
    assert vectorizer.fit_transform(["coughs, coughing, no fevers"]).toarray().tolist() == [[2, 1]]
    assert vectorizer.get_feature_names_out().tolist() == ["cough", "no_fever"]


def test_the_compiled_scan_gives_the_terms_of_the_plain_one(monkeypatch):
    texts = [*random_texts(1500), "", "a\xa0b\u2003c\x1cd", " ".join(f"w{n}x" for n in range(900))]
    monkeypatch.setattr("topictool.text.scanning._FIRST_SLOTS", 4)
    found = []
    for least in (math.inf, 0):
        monkeypatch.setattr(lexicon, "_WORTH_COMPILING", {False: least, True: least})
        analyzer = Analyzer()
        shards = [analyzer.analyse(part) for part in (texts[:700], [], texts[700:], texts[:9])]
        found.append([terms for shard in shards for terms in shard.term_lists()])
        assert (analyzer._lexicon._table is None) == bool(least)
    assert found[0] == found[1]

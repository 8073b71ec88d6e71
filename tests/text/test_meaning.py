"""Negation, names, acronyms, emoji and markup, on synthetic sentences."""

import random
import re

import pytest

from topictool.text import negation
from topictool.text.analyzer import Analyzer
from topictool.text.languages import ACRONYMS
from topictool.text.word_classes import CLASSES

analyze = Analyzer()


def check(text, terms):
    assert analyze(text) == terms.split()
    assert [span.term for span in analyze.explain(text) if span.term] == terms.split()


@pytest.mark.parametrize(
    "rule", negation.DENIALS + negation.REVERSALS, ids=lambda rule: rule.example
)
def test_each_rule_denies_what_its_example_says_alone_and_among_the_others(rule, monkeypatch):
    def denied():
        terms = analyze(re.sub("[{}]", "", rule.example))
        return [term.removeprefix("no_") for term in terms if term.startswith("no_")]

    expected = re.findall(r"{(\w+)}", rule.example.lower())
    assert denied() == expected
    for table in ("DENIALS", "REVERSALS"):
        monkeypatch.setattr(negation, table, [rule] if rule in getattr(negation, table) else [])
    assert denied() == expected


def test_a_word_is_in_one_class():
    listed = " ".join(CLASSES.values()).split()
    assert len(listed) == len(set(listed))
    assert {word for word in listed if word.isupper()} == ACRONYMS


def test_findings_are_known_by_list_plural_or_ending():
    assert all(map(negation.is_finding, ["fever", "lacerations", "otitis"]))
    assert not any(map(negation.is_finding, ["card", "no", "diploma"]))


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("We did not find any signs of recurrence", "find no_signs no_recurrence"),
        ("I cannot appreciate a murmur or rubs", "appreciate no_murmur no_rubs"),
        ("no cough, rash, or palpable masses", "no_cough no_rash no_palpable no_masses"),
        ("Lacerations were not seen", "no_lacerations seen"),
        ("Rales, rhonchi or wheezes are not heard", "no_rales no_rhonchi no_wheezes heard"),
        ("A fracture could not be identified", "no_fracture identified"),
        ("The effusion is no longer seen", "no_effusion longer seen"),
        ("Pertinent negatives: travel, rash", "pertinent negatives no_travel no_rash"),
        ("Pt denies any\nSOB or CP", "pt no_sob no_cp"),
        ("Pt denies\nSOB or\nCP", "pt no_sob no_cp"),
        ("She has no\nSOB", "no_sob"),
        ("no evidence of\nPE", "no_evidence no_pe"),
        ("DENIES FEVER, CHILLS\nOR NAUSEA", "no_fever no_chills no_nausea"),
        ("Smoking: denies\nCough", "no_smoking cough"),
        ("Fever: no\nCough", "no_fever cough"),
        ("Denies:\nFever\nChills", "no_fever no_chills"),
        ("Denies:\r\n• fever\r\n• chest pain\r\n\r\nCough", "no_fever no_chest no_pain cough"),
        ("Denies:\n-Fever\n-Chills\nReports:\n-Cough", "no_fever no_chills reports cough"),
        ("Denies:\nFever\nCough for 3 days", "no_fever cough days"),
        ("Denies:\nFever\nAllergies: penicillin", "no_fever allergies penicillin"),
        ("Denies:\n\nFever\nChills", "no_fever no_chills"),
        ("Denies: fever\nCough", "no_fever cough"),
        (
            "Denies:\nfever\nchills\nrash\nnausea\ncough",
            "no_fever no_chills no_rash no_nausea no_cough",
        ),
        ("Denies:<br>Fever<br>Chills", "no_fever no_chills"),
        ("denies fever OR cough", "no_fever no_cough"),
        ("no type 2 diabetes", "no_type_2 no_diabetes"),
    ],
)
def test_clinical_denials(text, terms):
    check(text, terms)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("My card is not working", "card no_working"),
        ("would not recommend", "no_recommend"),
        ("I wouldn't really recommend it", "no_recommend"),
        ("It never arrived", "no_arrived"),
        ("It doesn't seem to work", "seem no_work"),
        ("Why haven't I been able to withdraw cash", "able no_withdraw cash"),
        ("not at all helpful, not all cards", "no_helpful cards"),
        ("not very good", "no_good"),
        ("it did not help", "no_help"),
        ("not only cheap but fast", "cheap fast"),
        ("no doubt", "doubt"),
        ("it won't stop ringing", "stop ringing"),
        ("can't wait", "wait"),
        ("couldn't be better", "better"),
        ("can't recommend it enough!", "recommend"),
        ("why not try", "try"),
        ("whether or not prices rise", "prices rise"),
        ("If not, call", "call"),
    ],
)
def test_everyday_negation(text, terms):
    check(text, terms)


def test_everyday_negation_is_off_where_a_file_lacks_it_and_with_all_negation():
    stored = analyze.to_json()
    del stored["reversals"]
    assert Analyzer.from_json(stored)("not working, no fever") == ["working", "no_fever"]
    assert Analyzer(negation=False)("not working, no fever") == ["working", "fever"]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("mRNA-1273, PM2.5, ASP.NET, Node.js.", "mrna-1273 pm2.5 asp.net node.js"),
        ("H5N1 GPT-4.5 (B.1.1.7) 802.11b .NET", "h5n1 gpt-4.5 b.1.1.7 802.11b .net"),
        ("PM2.5/PM10 asp.net-mvc C#/VB.NET Vue.js's", "pm2.5 pm10 asp.net mvc c# vb.net vue.js"),
        ("att.net www.asp.net/mvc https://node.js MRN1273 A12345.6", ""),
        ("index.js report2.pdf end.Next fig.3", "index js report2 pdf end next fig"),
        ("Type 1 and Type 2 diabetes", "type_1 type_2 diabetes"),
        ("type II, type-2, Type2; type I diabetes", "type_2 type_2 type_2 type_1 diabetes"),
        ("stage IV, grade 3, phase II, stage IIIb", "stage_4 grade_3 phase_2 stage_3b"),
        ("the type I like; at this stage I went", "type stage went"),
        ("type 300 words, IV fluids, 2 days", "type words iv fluids days"),
        ("Child with ALL, taken to the OR", "child ALL taken OR"),
        ("severe AS; leukemia (ALL); ALL is rare", "severe AS leukemia ALL ALL rare"),
        ("risk (OR 1.5)", "risk OR"),
        ("US/UK trade, the WHO's view, US FDA rules", "US uk trade WHO view US fda rules"),
        ("I want ALL of it, tea OR coffee, AS soon as", "want tea coffee soon"),
        ("Slow app. FIX IT! Please, CALL US NOW", "slow app fix please call"),
        ("He said THAT IS ALL to the crowd", "said crowd"),
        ("great😀😀 👍🏽 👍 ❤️ 🇫🇷🇩🇪 © →", "great 😀 😀 👍 👍 ❤ 🇫🇷 🇩🇪"),
        ("👩🏽\u200d💻 🤦\u200d♂️ 🤦", "👩\u200d💻 🤦 🤦"),
        ("no fever 🙂", "no_fever 🙂"),
    ],
)
def test_names_acronyms_and_emoji(text, terms):
    check(text, terms)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        (
            "It doesn&#39;t charge<br /><br />and it&rsquo;s broken &amp; slow",
            "no_charge broken slow",
        ),
        ("&gt; don&rsquo;t&nbsp;work, caf&eacute; R&amp;D", "no_work café r&d"),
        ("don&amp;#x27;t buy&lt;br&gt;ever", "no_buy"),
        ('<a href="x.html" class=big>Sale</a> <b>today</b><!-- ad -->', "sale today"),
        ("<p>One<style>b {color: red}</style><img src='a.png'/>", ""),
        ("BP <120 and HR >60", "bp hr"),
        ("a < b > c", "b c"),
        ("List<String> or Map<Option, Table>", "list string map option table"),
        ("if size<limit and depth>0, center a <div>", "size limit depth center div"),
        ("@united thanks, .@Jane_Doe's (@2pac) @zoë @a@b.social", "thanks"),
        ("x@3pm, meet@10:30, pain @rest, dose @ noon @5pm", "x meet pain rest dose noon"),
    ],
)
def test_markup_and_user_names_are_no_words(text, terms):
    check(text, terms)


def test_explanations_give_places_and_reasons():
    text = "<b>Type 2</b> @ann caf&eacute; 👍🏽 tea OR"
    assert [(text[a:b], term or reason) for a, b, term, reason in analyze.explain(text)] == [
        ("<b>", "markup"),
        ("Type 2", "type_2"),
        ("</b>", "markup"),
        ("@ann", "user name"),
        ("caf&eacute;", "café"),
        ("👍🏽", "👍"),
        ("tea", "tea"),
        ("OR", "stop word"),
    ]


def test_ready_made_terms_are_joined_only_if_the_corpus_has_them_so():
    assert Analyzer.for_terms(["type_2", "stage"])("type 2, stage 3") == ["type_2", "stage"]


def test_no_rule_reaches_from_one_text_into_the_next():
    words = """denies Denies: no not any or of the Fever cough card type 2 I ALL OR IT FIX why can't
        <br> <b> </b> &amp; &rsquo; @a 🙂 \u200d (-) - , . : seen is"""
    parts = [*words.split(), *"\n" * 4]
    rng = random.Random(0)
    texts = [" ".join(rng.choices(parts, k=rng.randrange(9))) for _ in range(1500)]
    for text, terms in zip(texts, analyze.analyse(texts).term_lists(), strict=True):
        assert analyze(text) == terms == [span.term for span in analyze.explain(text) if span.term]


@pytest.mark.parametrize(
    "unit",
    ["<a ", "<a b='", "<!--", "<style>", "&amp;", "@a", "a1.2/", "a.'s", "🙂\u200d", "ALL a "],
)
def test_long_runs_take_linear_time(unit):
    assert all(len(term) <= 64 for term in analyze(unit * 20_000))

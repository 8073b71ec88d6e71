"""Each language that the manual names, on synthetic sentences."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import topictool
from topictool.core.errors import InputError
from topictool.text import segmentation
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices

SENTENCES = {
    "arabic": (
        "ذهب الطَّبِيبُ إلى المستشفى لأن هذا المريض كان في خطر. وقد قال إن الدواء مع الطبيب أيضا",
        "ذهب الطبيب المستشفى المريض خطر الدواء الطبيب",
    ),
    "chinese": (
        "我们给客服打电话，但是这个菜不太好吃。他没有发烧，他是医生的朋友",
        "客服 打电话 菜 不好吃 没发烧 医生 朋友",
    ),
    "dutch": (
        "De minister zegt dat het water in de rivier niet schoon is, maar wij hebben geen geld.",
        "minister water rivier schoon geld",
    ),
    "french": (
        "L'État a dit que les écoles sont dans la ville, mais on a déjà une pièce pour elles.",
        "état écoles ville pièce",
    ),
    "german": (
        "Dabei gibt es für die Kinder keine Schule, sagt der Minister, und das ist ein Problem.",
        "kinder schule minister problem",
    ),
    "greek": (
        "Ο γιατρός είναι στο νοσοκομείο και η κόρη του δεν έχει πυρετό από το πρωί.",
        "γιατρός νοσοκομείο κόρη πυρετό πρωί",
    ),
    "hebrew": (
        'הוא אמר כי צה"ל של ישראל לא היה עם צה״ל, אבל גם זה שָׁלוֹם או שלום על כל דרך.',
        "צה״ל ישראל צה״ל שלום שלום דרך",
    ),
    "hindi": ("मेरे घर में पानी नहीं है और हम डॉक्टर के साथ थे।", "घर पानी डॉक्टर"),
    "italian": (
        "Questo lavoro non è per la gente che vive nella città, ma anche per gli studenti.",
        "lavoro gente vive città studenti",
    ),
    "japanese": (
        "株式会社の社長が大統領に会った。とてもおいしかったですが、りんごはおいしくなかった。",
        "株式会社 社長 大統領 会う 美味しい 林檎 おいしくない",
    ),
    "korean": (
        "그러나 환자들이 병원에서 인공지능을 공부했다. 우리는 서울을 좋아합니다. API를 먹었다",
        "환자 병원 인공지능 공부 서울 좋아하다 api 먹다",
    ),
    "polish": (
        "To jest dom, który był dla nas bardzo ważny, ale nie ma już w nim wody.",
        "dom ważny wody",
    ),
    "portuguese": (
        "O trabalho do povo não é para quem tem tempo, mas eles estão com uma escola.",
        "trabalho povo tempo escola",
    ),
    "russian": (
        "Это была её жизнь, но ёж и еж не были в лесу, потому что люди уже там.",
        "жизнь еж еж лесу люди",
    ),
    "spanish": (
        "El trabajo de los médicos es para una cuenta del banco, pero ellos no tienen tiempo.",
        "trabajo médicos cuenta banco tiempo",
    ),
    "swedish": (
        "Det är ett beslut som inte har med skolan att göra, men vi och de har en bil.",
        "beslut skolan bil",
    ),
    "thai": (
        "ผมชอบอาหารที่โรงพยาบาลแต่กาแฟไม่อร่อยครับ เราจะไปตลาด",
        "ชอบ อาหาร โรงพยาบาล กาแฟ ไม่อร่อย ตลาด",
    ),
    "turkish": (
        "Işık ve ışık için bu bir şey değil, ama İzmir ile meclis daha çok seçim gibi.",
        "ışık ışık izmir meclis seçim",
    ),
    "ukrainian": (
        "Це було її життя, але люди вже не були у місті, тому що вони там.",
        "життя люди місті",
    ),
    "vietnamese": (
        "Nhà của tôi không có nước và các bác sĩ đã đến với những học sinh này.",
        "nhà nước bác sĩ học sinh",
    ),
}


def analyzer_of(*texts, **choices):
    return TermChoices(**choices).analyzer(texts)


@pytest.mark.parametrize("language", SENTENCES)
def test_a_language_is_found_and_only_its_content_words_stay(language):
    text, expected = SENTENCES[language]
    analyzer = analyzer_of(text)
    assert analyzer(text) == expected.split()
    assert analyzer.languages == (language,)
    assert [span.term for span in analyzer.explain(text) if span.term] == expected.split()


def test_the_manual_names_the_languages_that_are_tested():
    manual = (Path(__file__).parents[2] / "docs/terms.md").read_text()
    named = re.search(r"synthetic sentences: ([^.]+)", manual)[1]
    assert re.findall(r"[A-Z]\w+", named) == [name.title() for name in SENTENCES]


def test_spaces_between_words_are_respected_and_spaces_between_clauses_are_not():
    spaced = "我们 在 机器学习 和 经济增长 中 使用 了 数据 。"
    analyzer = analyzer_of(spaced)
    assert analyzer(spaced) == ["机器学习", "经济增长", "使用", "数据"]
    assert analyzer("我们在医院使用了数据") == ["医院", "使用", "数据"]
    clauses = "味道不错 服务很好 价格很贵"
    assert analyzer_of(clauses)(clauses) == ["味道", "不错", "服务", "好", "价格", "贵"]


@pytest.mark.parametrize(
    ("text", "stop_word", "left"),
    [
        ("机器学习需要机器和数据", "机器学习", "需要 机器 数据"),
        ("りんごを買った", "りんご", "買う"),
    ],
)
def test_a_stop_word_is_dropped_as_it_is_written(text, stop_word, left):
    assert analyzer_of(text, extra_stop_words=[stop_word])(text) == left.split()


@pytest.mark.parametrize("language", ["chinese", "japanese", "korean", "thai"])
def test_a_run_of_any_length_is_read(language):
    letters = "".join(filter(lambda c: c > "\u0e00" and c not in "，。、", SENTENCES[language][0]))
    assert len(analyzer_of(languages=language)(letters * 600)) > 600


@pytest.fixture
def no_extras(monkeypatch):
    for name in ("sudachipy", "kiwipiepy", "pythainlp.tokenize.newmm"):
        monkeypatch.setitem(sys.modules, name, None)
    for cached in (segmentation._library, segmentation._sudachi, segmentation._kiwi):
        cached.cache_clear()


@pytest.mark.parametrize("language", ["japanese", "korean", "thai"])
def test_an_extra_is_named_when_it_is_needed_but_not_for_stray_words(no_extras, language):
    text = SENTENCES[language][0]
    english = ["The doctor said that this was the best of all the hospitals in the town."] * 30
    assert analyzer_of(*english, text[:8])(text)
    with pytest.raises(InputError, match=rf"topictool\[{language}\]"):
        analyzer_of(text)
    trained = Analyzer(languages=(language,), dictionaries=(language,))
    assert trained("coffee") == ["coffee"]
    with pytest.raises(InputError, match=rf"topictool\[{language}\]"):
        trained(text)


def test_the_libraries_write_nothing_at_home(tmp_path):
    texts = [SENTENCES[name][0] for name in ("japanese", "thai", "chinese", "dutch")]
    script = f"import topictool\nfor text in {texts}: topictool.Vectorizer().fit([text])"
    clean = {name: value for name, value in os.environ.items() if "PYTHAINLP" not in name}
    subprocess.run([sys.executable, "-c", script], env=clean | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


def test_a_file_without_dictionaries_keeps_its_pairs_and_its_spellings():
    stored = Analyzer(stop_words=("إلى", "امر"), version=1).to_json()
    for name in ("dictionaries", "spaced", "forms", "phrase_forms", "stop_stems"):
        del stored[name]
    earlier = Analyzer.from_json(stored).matched_to(["机器", "器学", "学习", "ёж", "işık", "أمر"])
    assert earlier("机器学习 ёж Işık إلى أمر") == ["机器", "器学", "学习", "ёж", "işık", "أمر"]
    chinese = replace(earlier, languages=("chinese",))
    assert replace(chinese, dictionaries=("chinese",)).differences(chinese) == ["segmentation"]


def test_the_stop_list_in_force_is_printed(run):
    words = run("tokenize --list-stop-words --language tr").stdout.split()
    assert {"şey", "değil"} <= set(words)
    assert "the" in run("tokenize --list-stop-words", "the cat is on the mat").stdout.split()
    model = topictool.train(["red cat", "blue dog"], 2, stop_words=["red"], lemmas=False)
    assert list(model.tokenize("", list_stop_words=True)["word"]) == ["red"]

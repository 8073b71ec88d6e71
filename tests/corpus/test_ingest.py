import json
import random
import tarfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from topictool import ingest
from topictool.core.errors import InputError
from topictool.core.outputs import Output
from topictool.corpus.bags import Bags
from topictool.corpus.stored import CORPUS, StoredCorpus, read_stored, write_stored
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices
from topictool.text.shard import Shard

NOTES = "corpora/triage/notes.txt"
FRENCH = """Le chat dort sur le canapé pendant que les enfants jouent dans le jardin.
Nous avons acheté des pommes et du pain au marché, mais il n'y avait pas de lait.
Elle est partie à la gare avec ses valises parce qu'elle ne voulait pas attendre."""
GERMAN = """Der Hund schläft auf dem Sofa, während die Kinder im Garten spielen.
Wir haben auf dem Markt Äpfel und Brot gekauft, aber es gab keine Milch.
Sie ist mit ihren Koffern zum Bahnhof gegangen, weil sie nicht warten wollte."""
CHINESE = """我们今天在学校学习机器学习。
但是他们没有时间，因为这个问题很难。
如果你们可以来，我们就一起讨论。"""


@pytest.fixture
def corpus_of(workdir):
    def corpus_of(lines, **choices):
        Path("in.txt").write_text(lines if isinstance(lines, str) else "\n".join(lines))
        return ingest([Path("in.txt")], lines=True, **choices)

    return corpus_of


def contents(corpus):
    bags = Bags.joined(list(corpus.bags()))
    return corpus.analyzer, corpus.vocabulary.words, bags.words.tolist(), bags.offsets.tolist()


def made_up_words(count):
    letters = "bcdfghjklmnpqrstvwxz"
    return [f"{a}o{b}u{c}" for a in letters for b in letters for c in letters][:count]


def test_two_documents_keep_every_word_most_frequent_first(corpus_of):
    vocabulary = corpus_of(["river bank stream bank", "money bank loan"]).vocabulary
    assert vocabulary.words == ["bank", "loan", "money", "river", "stream"]
    assert vocabulary.term_counts.tolist() == [3, 1, 1, 1, 1]
    assert vocabulary.document_counts.tolist() == [2, 1, 1, 1, 1]


@pytest.mark.parametrize("size", [40, 20_000])
def test_bank_is_kept_although_every_document_has_it(corpus_of, size):
    rng, topics = random.Random(0), (["money", "loan", "bank"], ["river", "stream", "bank"])
    bags = [rng.sample(words, 9) for words in (topics[n % 2] * 3 for n in range(size))]
    corpus = corpus_of(map(" ".join, bags))
    assert sorted(corpus.vocabulary.words) == ["bank", "loan", "money", "river", "stream"]


def test_a_large_corpus_loses_its_rarest_and_commonest_words(corpus_of, caplog):
    caplog.set_level("INFO")
    rng, words = random.Random(0), made_up_words(2500)
    lines = ["header, " + " ".join(rng.choices(words, k=30)) for _ in range(1200)]
    assert set(corpus_of([*lines, "singular"]).vocabulary.words) == set(words)
    assert "1 term in fewer than 2 documents; 1 term in over 80%" in caplog.text
    assert "No term is left in 1 document: in.txt:1201." in caplog.text


def test_pruning_does_not_gut_a_corpus_of_rare_words(corpus_of):
    assert len(corpus_of(made_up_words(1000) * 2, keep_boilerplate=True).vocabulary) == 1000


def test_limits_on_the_vocabulary_are_obeyed(corpus_of):
    lines = ["ant bee cat cat cat", "ant bee dog", "ant elk"]
    assert corpus_of(lines, min_documents=2, max_share=0.9).vocabulary.words == ["bee"]
    assert corpus_of(lines, max_words=2).vocabulary.words == ["ant", "cat"]
    with pytest.raises(InputError, match="relax `min_documents`"):
        corpus_of(lines, min_documents=4)


def test_only_stop_words_is_one_clear_line(run):
    message = run("ingest - --lines -o x", "the of\nand 12\n", status=1).stderr
    assert message.count("\n") == 1
    assert "only stop words" in message


def test_collocations_are_learned_but_not_shared_topics_or_copied_passages(corpus_of):
    rng, words = random.Random(0), made_up_words(120)
    lines = [" ".join(rng.choices(words[n % 30 * 4 :][:4], k=20)) for n in range(300)]
    lines += [f"{rng.choice(words)} New York {rng.choice(words)}" for _ in range(20)]
    corpus = corpus_of([*lines, *["apple banana cherry"] * 30])
    assert corpus.analyzer.phrases == (("new", "york"),)
    assert corpus_of(lines, phrases=False).analyzer.phrases == ()


@pytest.mark.parametrize(
    ("text", "languages", "kept", "dropped"),
    [
        (FRENCH, {"french"}, "chat gare canapé", "le les et du elle pas n y"),
        (GERMAN, {"german"}, "hund äpfel", "der die und während nicht"),
        (f"{FRENCH}\n{GERMAN}", {"french", "german"}, "chat hund", "les der"),
        (CHINESE, {"chinese"}, "学习 问题", "我们 但是"),
        ("pt po od mi\nla de ed er pe ca\ncp sob", {"english"}, "pt la de", ""),
        ("ไข้สูง\nปวดหัว\nเจ็บคอมาก no cough", {"thai"}, "ปวดหัว no_cough", "no cough"),
    ],
)
def test_the_language_is_found_without_flags(corpus_of, text, languages, kept, dropped):
    corpus = corpus_of(text)
    assert set(corpus.analyzer.languages) == languages
    assert set(kept.split()) <= set(corpus.vocabulary.words)
    assert not set(dropped.split()) & set(corpus.vocabulary.words)


def test_a_rare_language_loses_its_function_words_and_takes_none_from_english(corpus_of, caplog):
    english = ["The war was long and the son of the king was in it for all of the winter."] * 200
    lines = [
        *english,
        *[f"{GERMAN} Es war kalt.".replace("\n", " "), FRENCH.replace("\n", " ")] * 3,
    ]
    with caplog.at_level("INFO"):
        corpus = corpus_of(lines, phrases=False)
    words = set(corpus.vocabulary.words)
    assert corpus.analyzer.languages == ("english",)
    assert words >= {"war", "son", "hund", "gare"}
    assert not words & {"der", "und", "nicht", "les", "pas", "avec"}
    assert "French or German" in caplog.text
    assert sum(len(bags.words) for bags in corpus.bags()) == corpus.n_tokens
    assert "und" in corpus_of(lines, phrases=False, stop_words=Path("none")).vocabulary.words


def test_languages_stems_and_lists_can_be_chosen(run, refused):
    Path("stop.txt").write_bytes("\ufeffCAT, dog # pets\r\n".encode())
    for options, text, terms in [
        ("--language fr --stem", "les chevaux du cheval", "cheval cheval"),
        ("--extra-stop-words stop.txt", "the cat dog pets", "pets"),
        ("--stop-words stop.txt", "the cat", "the"),
        ("--stop-words none --no-negation", "no cat", "no cat"),
    ]:
        assert run(f"tokenize {options}", text).stdout == f"{terms}\n"
    assert "french" in refused("tokenize --language klingon", "text")


def test_the_vectorizer_gives_the_counts_that_training_uses(corpus_of):
    lines = Path(NOTES).read_text().splitlines()
    corpus = corpus_of(lines)
    ours = Bags.joined(list(corpus.bags())).counts().matrix(len(corpus.vocabulary)).toarray()
    stored = Analyzer.from_json(corpus.analyzer.to_json())
    vectorizer = CountVectorizer(analyzer=stored, vocabulary=corpus.vocabulary.words)
    assert np.array_equal(vectorizer.transform(lines).toarray(), ours)
    assert np.array_equal(corpus.vocabulary.term_counts, ours.sum(axis=0))
    assert np.array_equal(corpus.vocabulary.document_counts, (ours > 0).sum(axis=0))


def test_shards_and_processes_do_not_change_the_corpus(run, monkeypatch):
    whole = ingest([Path(NOTES)], lines=True)
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 5000)
    for threads in (1, 2):
        run(f"ingest {NOTES} --lines --threads {threads} -o {threads}.corpus")
    assert Path("1.corpus").read_bytes() == Path("2.corpus").read_bytes()
    stored = ingest([Path("2.corpus")])
    assert len(stored.shards) > 10
    assert contents(stored) == contents(whole)


def test_counting_in_other_processes_does_not_change_the_counts(run, monkeypatch):
    run(f"ingest {NOTES} --lines -o whole.mm")
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 5000)
    monkeypatch.setattr("topictool.corpus.stored._SHARDS_WORTH_PROCESSES", 2)
    run(f"ingest {NOTES} --lines --threads 2 -o shared.mm")
    for ending in ("mm", "mm.vocab"):
        assert Path(f"shared.{ending}").read_bytes() == Path(f"whole.{ending}").read_bytes()


@pytest.mark.parametrize("form", ["ldac", "uci", "mm"])
def test_counts_written_into_a_folder_are_not_its_documents(run, workdir, form):
    (workdir / "in").mkdir()
    (workdir / "in/a.txt").write_text("river bank")
    (workdir / "in/b.txt").write_text("2 10:30\nmoney bank")
    run(f"ingest in --output-format {form} -o in/counts")
    result = run("tokenize in")
    assert result.stdout == "river bank\nmoney bank\n"
    assert "1 holding counts (counts)" in result.stderr


def test_a_stored_corpus_remembers_choices_that_can_be_revised(run, refused):
    run(f"ingest {NOTES} --lines --no-phrases --max-words 50 -o notes.corpus")
    remembered = ingest([Path("notes.corpus")])
    assert (len(remembered.vocabulary), remembered.analyzer.phrases) == (50, ())
    revised = ingest([Path("notes.corpus")], phrases=True)
    assert ("sore", "throat") in revised.analyzer.phrases
    assert "already cut into terms" in refused("ingest notes.corpus --stem -o other")


def test_a_stored_corpus_keeps_ids_and_columns(run, refused):
    Path("in.csv").write_text("id,text,Ward\nn1,cough,A\nn2,,B\n")
    run("ingest in.csv --keep Ward -o in.corpus")
    rows = run("tokenize in.corpus --keep ward --format tsv").stdout
    assert rows == "id\tward\tterms\nn1\tA\tcough\nn2\tB\t\n"
    assert "no column date" in refused("tokenize in.corpus --keep date")


def test_a_cut_or_altered_corpus_is_refused(run):
    run("ingest - --lines --stop-words none -o whole", "sore throat\nfever\n")
    whole = Path("whole").read_bytes()
    for place in range(24, len(whole), 3):
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            Path("bad").write_bytes(content)
            with pytest.raises(InputError, match="bad is cut off or damaged"):
                read_stored(Path("bad"))


@pytest.mark.parametrize(("tokens", "offsets"), [([1], [0, 1]), ([-1], [0, 1]), ([0], [0, 99])])
def test_indices_out_of_range_never_reach_a_kernel(workdir, tokens, offsets):
    shard = Shard(["a"], ["word"], np.array(tokens), np.array(offsets))
    write_stored(Output(Path("bad"), CORPUS), StoredCorpus(TermChoices().analyzer([]), {}, [shard]))
    with pytest.raises(InputError, match="damaged"):
        read_stored(Path("bad"))


def test_ingest_overwrites_only_corpora(run, refused):
    Path("a.txt").write_text("cough")
    Path("b.txt").write_text("precious")
    assert "is an input" in refused("ingest a.txt -o a.txt")
    assert "is not a corpus" in refused("ingest a.txt -o b.txt")
    run("ingest a.txt -o c")
    run("ingest b.txt -o c")
    assert run("tokenize c").stdout == "precious\n"


def test_a_model_reads_text_terms_and_stored_corpora_alike(run, refused):
    run(f"train {NOTES} --lines -k 3 --iterations 2")
    Path("new.txt").write_text("Sore throat, denies chest pain\n\nzebra cough\n")
    terms = run("tokenize new.txt --lines").stdout
    assert terms == "sore_throat no_chest_pain\n\nzebra cough\n"
    run("ingest new.txt --lines -o new.corpus")
    expected = run("infer new.txt --lines").stdout
    assert run("infer new.corpus").stdout == expected
    assert run("infer --input-format terms", terms).stdout == expected.replace("new.txt", "stdin")
    run("ingest new.txt --lines --stem -o stems.corpus")
    assert "another analyzer (it differs in stemming)" in refused("infer stems.corpus")
    rows = map(json.loads, run("tokenize --explain --format jsonl", "a zebra").stdout.splitlines())
    assert [row["dropped"] for row in rows] == ["stop word", "not in the model's vocabulary"]


def test_a_model_that_was_named_must_exist(refused):
    assert "absent.topics" in refused("tokenize -m absent.topics", "text")


def test_newsgroup_prose_keeps_its_content_words(data):
    with tarfile.open(data / "texts" / "20news-bydate.tar.xz", "r|xz") as archive:
        members = zip(range(1500), filter(tarfile.TarInfo.isfile, archive), strict=False)
        posts = [archive.extractfile(member).read().decode("latin-1") for _, member in members]
    shard = TermChoices().analyzer(posts).analyse(posts)
    denied = np.array([term.startswith("no_") for term in shard.terms])[shard.tokens]
    assert 0 < denied.mean() < 0.03


def test_a_term_that_is_both_typed_and_made_by_a_denial_is_counted_once_a_document(tmp_path):
    (tmp_path / "notes.txt").write_text("No fever. Flag NO_FEVER set.\nDenies fever.\n")
    vocabulary = ingest([tmp_path / "notes.txt"], lines=True).vocabulary
    position = vocabulary.positions["no_fever"]
    assert (vocabulary.term_counts[position], vocabulary.document_counts[position]) == (3, 2)

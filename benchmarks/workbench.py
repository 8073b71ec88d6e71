"""How long a user of the workbench waits, on 100,000 documents and 100 topics."""

import statistics
import time
from collections import defaultdict
from itertools import batched, islice

from benchmarks.corpora import MEDQUAD, NEWSGROUPS, WORK, files
from benchmarks.harness import TOPICTOOL, prepare_processes, print_table, run_process
from tests.web.browsing import chromium, workbench

DOCUMENTS, MODEL = WORK / "workbench.txt", WORK / "workbench.topics"
_WORDS, _REPEATS, _PAUSE = 80, 7, 1000  # the pause is in milliseconds, between clicks

# From the click until the frame that shows the outcome.
_TIMED = """async ([target, outcome]) => {
    const before = document.querySelector(outcome), start = performance.now();
    document.querySelector(target).click();
    const isDone = () => ![before, null].includes(document.querySelector(outcome));
    do await new Promise(requestAnimationFrame); while (!isDone());
    return (performance.now() - start) / 1000;
}"""


def write_documents():
    folders = [folder for name in (NEWSGROUPS, MEDQUAD) for folder in files(name)[:2]]
    paths = (path for folder in folders for path in sorted(folder.rglob("*")) if path.is_file())
    words = (word for path in paths for word in path.read_text("latin-1").split())
    lines = (" ".join(each) + "\n" for each in batched(words, _WORDS, strict=False))
    DOCUMENTS.write_text("".join(islice(lines, 100_000)), encoding="utf-8")


def clicks(page, topic):
    """Yield the name of each, its target, and an element that is made when it is answered."""
    documents = "#documents figure"
    yield "Open a topic", f"#topic-{topic}", documents
    yield "Next page", "#next", documents
    page.fill("#find", "the")
    yield "Search a topic's documents", "#find + button", documents
    page.fill("#name", f"Name {topic}")
    yield "Rename", "#rename", documents
    page.click("#merge")
    page.check("dialog [type=checkbox] >> nth=0")
    yield "Merge", "dialog button", documents
    yield "Undo a merge", "#undo", documents
    page.click("#split")
    yield "Split", "dialog button", documents
    yield "Undo a split", "#undo", documents
    yield "Drop", "#drop", "#topics label"
    yield "Undo a drop", "#undo", "#topics label"
    yield "All documents", "#tab-documents", documents
    page.fill("#find", f'symptoms "of the" {topic}')
    yield "Search all documents", "#find + button", "#total"
    yield "The map", "#tab-map", "#map"


def main():
    prepare_processes()
    write_documents()
    run_process([*TOPICTOOL, "train", DOCUMENTS, "--lines", "-k", 100, "-o", MODEL])
    seconds, start = defaultdict(list), time.perf_counter()
    with workbench(DOCUMENTS, "--lines", "-m", MODEL) as address, chromium() as browser:
        seconds["Start"].append(time.perf_counter() - start)
        page = browser.new_page()
        page.goto(address)
        for topic in range(0, 14 * _REPEATS, 14):
            for name, *selectors in clicks(page, topic):
                page.wait_for_timeout(_PAUSE)
                seconds[name].append(page.evaluate(_TIMED, selectors))
    rows = [(name, statistics.median(each), max(each)) for name, each in seconds.items()]
    print_table("The workbench, in seconds", ["Step", "Median", "Longest"], rows)


if __name__ == "__main__":
    main()

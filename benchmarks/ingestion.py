"""Files to counts, with every default on, beside a plain CountVectorizer script."""

import argparse
import random
import statistics
import sys
import tarfile
import tempfile
from itertools import cycle
from pathlib import Path

from benchmarks.harness import THREADS, TOPICTOOL, data_folder, print_table, run_process, timed

PLAIN_SCRIPT = """
import sys
from pathlib import Path
from sklearn.feature_extraction.text import CountVectorizer

files = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.is_file())
vectorizer = CountVectorizer(input="filename", encoding="latin-1", stop_words="english", min_df=5)
vectorizer.fit_transform(files)
"""
LETTERS = b"abcdefghijklmnopqrstuvwxyz"


def write_posts(folder, megabytes):
    """20 Newsgroups, over and over. Each further copy spells its rarer words anew.

    Plain copies would flatter a cache of words, since real text keeps bringing new ones.
    """
    with tarfile.open(data_folder() / "texts" / "20news-bydate.tar.xz") as archive:
        posts = [archive.extractfile(member).read() for member in archive if member.isfile()]
    size = 0
    for number, post in enumerate(cycle(posts)):
        if size >= megabytes * 1e6:
            return number
        copy = number // len(posts)
        path = folder / f"{number // 1000:03}" / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(respelled(post, copy))
    return 0


def respelled(post, copy):
    """The post with a letter, which depends on the copy, put before each j, q, x and z.

    The inner words of each line are shuffled too, or the copies would be set aside as duplicates.
    """
    if not copy:
        return post
    for rare in b"jqxz":
        post = post.replace(bytes([rare]), bytes([LETTERS[copy % 26], rare]))
    rng, lines = random.Random(copy), [line.split(b" ") for line in post.split(b"\n")]
    for words in lines:
        words[1:-1] = rng.sample(words[1:-1], len(words[1:-1]))
    return b"\n".join(map(b" ".join, lines))


def measure(megabytes, repeats):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "posts")
        n_files = write_posts(folder, megabytes)
        ingest = [*TOPICTOOL, "ingest", folder, "--threads"]
        commands = {
            "CountVectorizer script": [sys.executable, "-c", PLAIN_SCRIPT, folder],
            "ingest": [*ingest, THREADS, "-o", Path(scratch, "posts.corpus")],
            "ingest, one core": [*ingest, 1, "-o", Path(scratch, "posts.corpus")],
            "ingest to Matrix Market": [*ingest, THREADS, "-o", Path(scratch, "posts.mm")],
        }
        runs = {name: [] for name in commands}
        for _ in range(repeats):
            for name, command in commands.items():
                runs[name].append(timed(lambda command=command: run_process(command)))
    seconds = {name: statistics.median(time for time, _ in runs[name]) for name in runs}
    plain = seconds["CountVectorizer script"]
    print_table(
        f"Files to counts: {megabytes:g} MB in {n_files:,} files",
        ["tool", "seconds", "speed-up", "peak MB of the largest process"],
        [
            [name, time, plain / time, max(mb for _, mb in runs[name])]
            for name, time in seconds.items()
        ],
    )


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    measure(options.megabytes, options.repeats)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Tables of word vectors, and reading a user's GloVe or word2vec file into one."""

import gzip
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from .._utils.arrays import Array, Floats
from ..errors import InputError
from .grams import word_keys
from .tokens import hash_words

#: A study keeps the vectors of its training words, and of the words that lead the file, which
#: are the commonest. So it predicts without the file, and stays small.
LEADING_WORDS = 50_000


@dataclass(frozen=True)
class WordVectors:
    """A row of `vectors` for each of the sorted `keys` under which words are counted."""

    keys: Array
    vectors: Floats


def read_vectors(path: Path, wanted: Collection[str], lowercase: bool) -> WordVectors:
    """Read word2vec's binary form if the name holds `.bin`, else text. `.gz` is unpacked."""
    kept: dict[str, Floats] = {}
    binary = ".bin" in path.suffixes
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for number, (spelling, data) in enumerate((_binary if binary else _text)(file)):
                word = spelling.decode(errors="replace")
                word = word.lower() if lowercase else word
                if word not in kept and (number < LEADING_WORDS or word in wanted):
                    kept[word] = (
                        np.frombuffer(data, "<f4") if binary else np.array(data.split(), "f4")
                    )
        vectors = np.stack(list(kept.values()))
        if not vectors.size or not np.isfinite(vectors).all():
            raise ValueError("a vector is empty or not finite")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(
            f"{path}, named by `features.text.vectors`, cannot be read as word vectors ({error}). "
            "Give a GloVe or word2vec text file, or a binary word2vec file whose name ends in .bin."
        ) from error
    keys = word_keys(hash_words(kept))
    order = np.argsort(keys)
    # Texts' vectors are scaled to unit length, so one common factor keeps float16 in range.
    return WordVectors(keys[order], (vectors[order] / (np.abs(vectors).max() or 1)).astype("f2"))


def _text(file: IO[bytes] | gzip.GzipFile) -> Iterator[tuple[bytes, bytes]]:
    first = file.readline()
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() for field in fields)
    width = int(fields[1]) if has_header else len(fields) - 1
    for line in file if has_header else chain([first], file):
        # A few of GloVe's words hold spaces. No token does, so they are passed over.
        if line.rstrip().count(b" ") == width:
            word, _, numbers = line.partition(b" ")
            yield word, numbers


def _binary(file: IO[bytes] | gzip.GzipFile) -> Iterator[tuple[bytes, bytes]]:
    count, width = map(int, file.readline().split())
    for _ in range(count):
        word = b"".join(iter(lambda: file.read(1).strip(b" "), b""))
        if len(data := file.read(4 * width)) < 4 * width:
            raise ValueError("it ends early")
        yield word.lstrip(b"\n"), data

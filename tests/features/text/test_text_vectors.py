import gzip
import sys

import numpy as np
import pytest
from text_tables import bank_of, binary, table

from covey.features.errors import InputError
from covey.features.persist import archive
from covey.features.text import sentences

VECTORS = {"King": [1, 0, 0], "monarch": [4, 3, 0], "apple": [0, 0, 2], "spare": [0, 1, 0]}
PAIRS = table([("a", "b")], a=["king", "king", "apple unknown"], b=["monarch", "apple", "apple"])
MODEL = "Xenova/all-MiniLM-L6-v2"


def write_vectors(path):
    header = b"" if path.name.startswith("glove") else b"4 3\n"
    lines = [
        np.array(vector, "<f4").tobytes()
        if ".bin" in path.suffixes
        else " ".join(map(str, vector)).encode()
        for vector in VECTORS.values()
    ]
    data = header + b"".join(
        b"%s %s\n" % (word.encode(), line) for word, line in zip(VECTORS, lines, strict=True)
    )
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


@pytest.mark.parametrize("name", ["glove.txt", "words.vec", "words.bin", "words.bin.gz"])
def test_a_vector_file_gives_cosines_and_is_not_needed_again(name, tmp_path):
    write_vectors(tmp_path / name)
    bank, matrix = bank_of(PAIRS, only=["file_vectors"], vectors=str(tmp_path / name))
    cosine = bank.names.index("file_vector_cosine(a, b)")
    np.testing.assert_allclose(matrix.take()[:, cosine], [0.8, 0, 1], atol=1e-3)
    (tmp_path / name).unlink()
    archive.save(bank, tmp_path / "bank.npz")
    new = table([("a", "b")], a=["spare"], b=["monarch"])
    found = archive.load(tmp_path / "bank.npz").transform(new)[0, cosine]
    assert found == pytest.approx(0.6, abs=1e-3)


@pytest.mark.parametrize(
    "name, data, cause",
    [
        ("absent.txt", None, "cannot be read"),
        ("empty.txt", b"", "cannot be read"),
        ("prose.txt", b"king of the hill\n", "cannot be read"),
        ("nan.txt", b"king 1 nan\n", "not finite"),
        ("short.bin", b"2 3\nking abc", "ends early"),
        ("french.txt", b"roi 1 2\n", "holds no word"),
    ],
)
def test_a_bad_vector_file_is_named(name, data, cause, tmp_path):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        bank_of(PAIRS, vectors=str(tmp_path / name))


def test_the_encoder_says_how_to_get_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"onnxruntime.*covey\[embeddings\]"):
        bank_of(PAIRS, embeddings=MODEL)


def test_a_folder_with_no_model_is_named(tmp_path):
    pytest.importorskip("onnxruntime")
    with pytest.raises(InputError, match=r"lacks tokenizer\.json"):
        bank_of(PAIRS, embeddings=str(tmp_path))


def test_the_encoder_knows_a_paraphrase_from_the_hub_or_a_folder(tmp_path):
    pytest.importorskip("onnxruntime")
    hub = pytest.importorskip("huggingface_hub")
    folder = hub.snapshot_download(MODEL, allow_patterns=["onnx/model.onnx", "tokenizer.json"])
    first = ["How do I lose weight?", "How do I lose my keys?", "", "Who wrote Hamlet?"]
    second = ["Ways to get slimmer", "How do I lose weight?", "x " * 600, "Author of Hamlet"]
    data = table([("a", "b")], a=first, b=second)
    bank, matrix = bank_of(data, binary([1, 0, 0, 1]), ["sentence_vectors"], MODEL)
    cosines = matrix.take()[:, bank.names.index("embedding_cosine(a, b)")]
    assert min(cosines[[0, 3]]) > max(cosines[[1, 2]])

    archive.save(bank, tmp_path / "bank.npz")
    alone = archive.load(tmp_path / "bank.npz").transform(data.slice(1, 1))
    np.testing.assert_allclose(alone[0], bank.transform(data, jobs=2)[1], atol=1e-5)

    local = sentences.SentenceEncoder.find(folder)
    np.testing.assert_array_equal(local.probe, bank.learned["encoder"].probe)
    with pytest.raises(InputError, match="not the one"):
        sentences.SentenceEncoder(folder, None, local.probe[::-1]).embed(["text"], 1)

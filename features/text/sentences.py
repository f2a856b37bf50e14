"""A pretrained sentence encoder in ONNX form, from the Hugging Face hub or a folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .._utils.arrays import Floats, Ints, unit_length
from .._utils.processes import keeping_start_method
from ..errors import InputError

MAX_TOKENS = 256
BATCH_TOKENS = 512
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_PROBE = "A sentence by which to tell one model from another."


@dataclass(frozen=True)
class SentenceEncoder:
    """Where a model is, and enough to be sure of finding the same one again.

    Attributes:
        location: An absolute folder, or a hub name.
        revision: The hub's commit; None for a folder.
        probe: The vector of a fixed sentence.
    """

    location: str
    revision: str | None
    probe: Floats

    @classmethod
    def find(cls, name: str) -> "SentenceEncoder":
        _require_extra()
        if Path(name).is_dir():
            location, revision = str(Path(name).resolve()), None
        else:
            location, revision = name, _download(name, None).name
        with _explaining_failures(name):
            return cls(location, revision, _load(location, revision).embed([_PROBE], 1)[0])

    def embed(self, texts: list[str], jobs: int) -> Floats:
        """Return each text's mean token vector, at unit length."""
        with _explaining_failures(self.location):
            vectors = _load(self.location, self.revision).embed([_PROBE, *texts], jobs)
        if vectors[0].shape != self.probe.shape or vectors[0] @ self.probe < 0.999:
            raise InputError(
                f"The sentence encoder in {self.location} is not the one that the study was run "
                "with. Restore it, or run the study again."
            )
        return vectors[1:]


@dataclass(frozen=True)
class _Model:
    tokenizer: Any
    session: Any

    @keeping_start_method()
    def embed(self, texts: list[str], jobs: int) -> Floats:
        """Batch texts of one length, so that none is padded and each is computed as if alone."""
        tokens = [self.tokenizer.encode(text).ids or [0] for text in texts]
        lengths = np.array([len(ids) for ids in tokens])
        batches: list[Ints] = []
        for length in np.unique(lengths):
            rows, size = np.flatnonzero(lengths == length), BATCH_TOKENS // length
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        results = Parallel(jobs, backend="threading")(
            delayed(self._pool)(np.array([tokens[row] for row in rows], np.int64))
            for rows in batches
        )
        return np.asarray(np.concatenate(results)[np.argsort(np.concatenate(batches))])

    def _pool(self, ids: Ints) -> Floats:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self.session.get_inputs()}
        vectors = self.session.run(None, inputs)[0]
        if vectors.ndim == 3:
            vectors = vectors.mean(axis=1)
        return unit_length(vectors)


@contextmanager
def _explaining_failures(name: str) -> Iterator[None]:
    """ONNX Runtime and the tokenizers raise errors with no common base but `Exception`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"The sentence encoder {name} cannot be run ({type(error).__name__}: {error}). Give "
            "`features.embeddings` a text model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
        ) from error


def _require_extra() -> None:
    for module in ("onnxruntime", "tokenizers", "huggingface_hub"):
        if find_spec(module) is None:
            raise InputError(
                f"`features.embeddings` needs {module}, which is not installed. "
                'Run: pip install "covey[embeddings]"'
            )


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    try:
        wanted = [*_MODEL_FILES, "tokenizer.json"]
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    # The hub passes on the errors of whichever HTTP library its version uses.
    except Exception as error:
        raise InputError(
            f"`features.embeddings` names {name!r}, which is no folder and could not be fetched "
            f"from the hub ({type(error).__name__}). Check the name and the connection."
        ) from error


@lru_cache(maxsize=1)
def _load(location: str, revision: str | None) -> _Model:
    _require_extra()
    import onnxruntime

    folder = Path(location) if revision is None else _download(location, revision)
    models = [folder / name for name in _MODEL_FILES if (folder / name).is_file()]
    if not models or not (folder / "tokenizer.json").is_file():
        raise InputError(
            f"{location} lacks tokenizer.json, or both {' and '.join(_MODEL_FILES)}. Give "
            "`features.embeddings` a model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
        )
    options = onnxruntime.SessionOptions()
    # Batches run side by side instead, which keeps the result the same for any `jobs`.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(models[0], options, ["CPUExecutionProvider"])
    return _Model(_read_tokenizer(folder / "tokenizer.json"), session)


def _read_tokenizer(file: Path) -> Any:
    """Serve tokenizers 1 and 0, which `transformers` requires. They share the file, not the API."""
    from tokenizers import Tokenizer

    cut = {"max_length": MAX_TOKENS, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    settings = json.loads(file.read_bytes()) | {"padding": None, "truncation": cut}
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

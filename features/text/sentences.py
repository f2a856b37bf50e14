"""A pretrained sentence encoder in ONNX form, from the Hugging Face hub or a folder."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .._utils.arrays import Floats, Ints, unit_length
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
        return cls(location, revision, _load(location, revision).embed([_PROBE], 1)[0])

    def embed(self, texts: list[str], jobs: int) -> Floats:
        """Return each text's mean token vector, at unit length."""
        model = _load(self.location, self.revision)
        vectors = model.embed([_PROBE, *texts], jobs)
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
    except (OSError, ValueError) as error:
        raise InputError(
            f"`features.embeddings` names {name!r}, which is no folder and could not be fetched "
            f"from the hub ({type(error).__name__}). Check the name and the connection."
        ) from error


@lru_cache(maxsize=1)
def _load(location: str, revision: str | None) -> _Model:
    _require_extra()
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    folder = Path(location) if revision is None else _download(location, revision)
    models = [folder / name for name in _MODEL_FILES if (folder / name).is_file()]
    if not models or not (folder / "tokenizer.json").is_file():
        raise InputError(
            f"{location} lacks tokenizer.json, or both {' and '.join(_MODEL_FILES)}. Give "
            "`features.embeddings` a model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
        )
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
    tokenizer.padding = None
    tokenizer.truncation = Truncation(MAX_TOKENS)
    options = onnxruntime.SessionOptions()
    # Batches run side by side instead, which keeps the result the same for any `jobs`.
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(models[0], options, ["CPUExecutionProvider"])
    return _Model(tokenizer.compile(), session)

"""Sentence embeddings of public text, made on first use and kept in the user's cache folder.

The texts are WordNet 3.0 (Princeton University; Debian's wordnet-base, or the folder in WORDNET)
and GCIDE (the GNU edition of Webster's dictionary; Debian's dict-gcide, or the file in GCIDE).
`python -m bench.embeddings [SET ...]` makes the sets ahead of the benchmarks.
"""

import gzip
import os
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gpuclust-bench"
_WORDNET = Path(os.environ.get("WORDNET", "/usr/share/wordnet"))
_GCIDE = Path(os.environ.get("GCIDE", "/usr/share/dictd/gcide.dict.dz"))
_MINILM = "Xenova/all-MiniLM-L6-v2"
_BATCH = 64


def wordnet():
    """Return each synonym set's lexicographer file number, first word and gloss."""
    if not _WORDNET.exists():
        pytest.skip("WordNet is absent: install wordnet-base or set WORDNET")
    lines = (
        line
        for part in ("noun", "verb", "adj", "adv")
        for line in (_WORDNET / f"data.{part}").read_text("utf-8").splitlines()
        if not line.startswith(" ")  # the licence
    )
    records = [line.split("|", 1) for line in lines]
    topics = np.array([int(head.split()[1]) for head, _ in records])
    return topics, [head.split()[4] for head, _ in records], [text.strip() for _, text in records]


def phrases(count, length):
    """Return distinct runs of `length` words from the dictionary, no two of which overlap."""
    if not _GCIDE.exists():
        pytest.skip("GCIDE is absent: install dict-gcide or set GCIDE")
    text = gzip.decompress(_GCIDE.read_bytes()).decode("latin-1").lower()
    words = re.findall(r"[a-z]+", re.sub(r"\\.*?\\|\[.*?\]", " ", text))  # no sounds or sources
    runs = (" ".join(words[i : i + length]) for i in range(0, len(words), length))
    return np.random.default_rng(0).choice(list(dict.fromkeys(runs)), count, replace=False).tolist()


def embed(texts, model):
    """Return the mean of each text's token vectors under an ONNX model, at unit length."""
    hub, onnx, tokenizers = map(
        pytest.importorskip, ("huggingface_hub", "onnxruntime", "tokenizers")
    )
    tokenizer = tokenizers.Tokenizer.from_file(hub.hf_hub_download(model, "tokenizer.json"))
    tokenizer.padding = None
    options = onnx.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    session = onnx.InferenceSession(hub.hf_hub_download(model, "onnx/model.onnx"), options)
    tokens = [np.array(each.ids) for each in map(tokenizer.compile().encode, texts)]
    lengths = np.array([len(each) for each in tokens])
    out = np.empty((len(texts), session.get_outputs()[0].shape[-1]), np.float32)
    for length in np.unique(lengths):  # texts of one length need no padding
        chosen = np.flatnonzero(lengths == length)
        for batch in np.split(chosen, range(_BATCH, len(chosen), _BATCH)):
            ids = np.array([tokens[i] for i in batch])
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            out[batch] = session.run(None, feed)[0].mean(axis=1)
    return out / np.linalg.norm(out, axis=1, keepdims=True)


def embed_by_e5(texts):
    """Its vectors crowd around one direction, unlike MiniLM's."""
    model = pytest.importorskip("sentence_transformers").SentenceTransformer("intfloat/e5-small-v2")
    return model.encode(texts, prompt="query: ", batch_size=_BATCH, normalize_embeddings=True)


SETS = {
    "glosses": lambda: embed(wordnet()[2], _MINILM),
    "e5 phrases": lambda: embed_by_e5(phrases(60_000, 6)),
    "million phrases": lambda: embed(phrases(1_000_000, 4), _MINILM),
}


def path_of(name):
    path = FOLDER / f"{name.replace(' ', '-')}.npy"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.save(path, SETS[name]())
    return path


@cache
def load(name):
    return np.load(path_of(name))


if __name__ == "__main__":
    for each in sys.argv[1:] or SETS:
        print(path_of(each))

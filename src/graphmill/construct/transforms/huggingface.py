"""`huggingface`: a tokenizer's ids, or a model's pooler output. No code from a model's repository is run."""

import functools
import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import InputError, in_file
from ...io.chunked.names import TOKEN_OUTPUTS
from ...runtime.arrays import Array
from ...runtime.extras import require
from ..plan import Feature
from . import values
from .passes import FitJob, Fitter, Pass
from .summaries import Tally
from .vocabulary import text_of

_TOKENIZED_AT_ONCE = 2048
_EMBEDDED_AT_ONCE = 32
# A tokenizer changes its own settings in each call, and both it and the model use every core anyway.
_LOCK = threading.RLock()
_latest = threading.local()


@functools.cache
def _pretrained(kind: str, name: str) -> Any:
    loader = getattr(require("transformers", "huggingface"), kind)
    try:
        if kind != "AutoModel":
            return loader.from_pretrained(name, trust_remote_code=False)
        require("torch", "huggingface")
        model, report = loader.from_pretrained(name, trust_remote_code=False, output_loading_info=True)
    except (OSError, ValueError, KeyError, ImportError, RuntimeError) as error:
        cause = (
            "it needs code of its own, which is never run"
            if "trust_remote_code" in str(error)
            else str(error)
        )
        raise InputError(f'cannot load the model "{name}": {cause.strip().partition(chr(10))[0]}') from None
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f'the model "{name}" has no weights for {missing[0]}, so its embeddings would be random'
        )
    return model.float().eval()


@dataclass(frozen=True)
class Encoder:
    column: str
    model: str
    length: int

    def tokenize(self, texts: list[str], **options: Any) -> Any:
        with _LOCK:
            tokenizer = _pretrained("AutoTokenizer", self.model)
            return tokenizer(texts, max_length=self.length, truncation=True, **options)

    def tokens(self, name: str, batch: pa.RecordBatch) -> pa.Array:
        texts = text_of(self.column, batch).fill_null("")
        # The three outputs ask for the same batch in turn.
        latest: Any = getattr(_latest, "tokens", (None, None, None))
        encoder, seen, matrices = latest
        if encoder != self or not texts.equals(seen):
            matrices = self._token_matrices(texts)
            _latest.tokens = self, texts, matrices
        return values.vectors(matrices[name])

    def _token_matrices(self, texts: pa.Array) -> dict[str, Array]:
        matrices = {name: np.empty((len(texts), self.length), np.int32) for name in TOKEN_OUTPUTS}
        for start in range(0, len(texts), _TOKENIZED_AT_ONCE):
            rows = slice(start, start + _TOKENIZED_AT_ONCE)
            encoded = self.tokenize(
                texts[rows].to_pylist(),
                padding="max_length",
                return_token_type_ids=True,
                return_attention_mask=True,
            )
            for name, matrix in matrices.items():
                matrix[rows] = encoded[name]
        return matrices

    def pooled(self, texts: list[str]) -> Array:
        torch = require("torch", "huggingface")
        with _LOCK, torch.inference_mode():
            model = _pretrained("AutoModel", self.model)
            encoded = self.tokenize(texts, padding=True, return_tensors="pt")
            needs_decoder = getattr(model.config, "is_encoder_decoder", False)
            pooled = None if needs_decoder else getattr(model(**encoded), "pooler_output", None)
        if pooled is None:
            raise InputError(f'the model "{self.model}" has no pooler output; use one like BERT')
        return pooled.numpy()

    def embeddings(self, width: int, batch: pa.RecordBatch) -> pa.Array:
        texts = text_of(self.column, batch).fill_null("").dictionary_encode()
        distinct = np.array(texts.dictionary.to_pylist(), dtype=object)
        matrix = np.empty((len(distinct), width), np.float32)
        # Texts of like length need little padding.
        by_length = np.argsort([len(text) for text in distinct], kind="stable")
        for start in range(0, len(distinct), _EMBEDDED_AT_ONCE):
            rows = by_length[start : start + _EMBEDDED_AT_ONCE]
            matrix[rows] = self.pooled(distinct[rows].tolist())
        return values.vectors(matrix[texts.indices.to_numpy()])


def fit(job: FitJob, feature: Feature) -> Fitter[None]:
    job.refuse_lists("text")
    encoder = Encoder(job.column, feature.options["hf_model"], feature.options["max_seq_length"])
    job.fitted = {key: feature.options[key] for key in ("action", "hf_model", "max_seq_length")}
    embeds = feature.options["action"] == "embedding_hf"
    with in_file(job.where):
        width = _checked_width(encoder, embeds)
    missing = yield Pass((job.column,), partial(_missing, job.column, job.rows.forward))
    job.report(missing, "[text is|texts are] missing, and encoded as empty")
    if embeds:
        job.write(feature.name, pa.list_(pa.float32()), partial(encoder.embeddings, width), width=width)
        return
    for name, output in zip(feature.names, TOKEN_OUTPUTS, strict=True):
        job.write(name, pa.list_(pa.int32()), partial(encoder.tokens, output), width=encoder.length)
    job.sizes.setdefault(feature.name, width)


def _checked_width(encoder: Encoder, embeds: bool) -> int:
    """The model's hidden size."""
    config, tokenizer = _pretrained("AutoConfig", encoder.model), _pretrained("AutoTokenizer", encoder.model)
    longest = min(
        tokenizer.model_max_length, getattr(config, "max_position_embeddings", None) or encoder.length
    )
    shortest = tokenizer.num_special_tokens_to_add() + 1
    if encoder.length > longest:
        raise InputError(f'max_seq_length is {encoder.length}, but "{encoder.model}" takes at most {longest}')
    if encoder.length < shortest:
        raise InputError(
            f'max_seq_length is {encoder.length}, but "{encoder.model}" needs at least {shortest}'
        )
    if tokenizer.pad_token is None:
        raise InputError(f'the tokenizer of "{encoder.model}" has no padding token')
    return encoder.pooled([""]).shape[1] if embeds else int(getattr(config, "hidden_size", 0))


def _missing(column: str, forward: int, batch: pa.RecordBatch) -> Tally:
    return Tally.of(batch, column, values.flags(batch.column(column).is_null()), forward)

"""Against the transformers library, called a row at a time."""

import json
import sys

import numpy as np
import pytest
from construct.memory_rows import run, transform

from graphmill.errors import InputError, MissingExtraError

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "green", "blue", "##s"]
TEXTS = ["red greens", "blue", None, "red " * 20, "blue", "pink"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Tiny models with random weights, in folders."""
    import torch
    import transformers

    torch.manual_seed(0)
    root = tmp_path_factory.mktemp("models")
    (root / "vocab.txt").write_text("\n".join(WORDS))
    tokenizer = transformers.BertTokenizerFast.from_pretrained(root, model_max_length=12)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(WORDS), initializer_range=0.5, **sizes)
    for name, pooler in (("bert", True), ("no-pooler", False)):
        transformers.BertModel(config, add_pooling_layer=pooler).save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return root


def encode(model, action, length=6, **options):
    return transform(
        TEXTS, "huggingface", action=action, hf_model=str(model), max_seq_length=length, **options
    )


@pytest.mark.slow
def test_tokens_are_cut_and_padded(models):
    result = encode(models / "bert", "tokenize_hf")
    ids = [[2, 5, 6, 8, 3, 0], [2, 7, 3, 0, 0, 0], [2, 3, 0, 0, 0, 0], [2, 5, 5, 5, 5, 3]]
    assert result.values["input_ids"] == [*ids, ids[1], [2, 1, 3, 0, 0, 0]]
    assert result.values["attention_mask"] == (np.array(result.values["input_ids"]) > 0).tolist()
    assert result.values["token_type_ids"] == [[0] * 6] * 6
    assert result.sizes == {"input_ids": 6, "attention_mask": 6, "token_type_ids": 6, "x": 8}
    assert result.problems[0].samples == ((2, ""),)


@pytest.mark.slow
def test_two_tokenized_features_keep_their_own_outputs(models):
    kwargs = {"action": "tokenize_hf", "hf_model": str(models / "bert"), "max_seq_length": 3}
    features = [
        {"column": name, "transformation": {"name": "huggingface", "kwargs": kwargs}} for name in "ab"
    ]
    values = run({"a": ["red"], "b": ["blue"]}, features).values
    assert (values["input_ids"], values["b_input_ids"]) == ([[2, 5, 3]], [[2, 7, 3]])


@pytest.mark.slow
@pytest.mark.parametrize("batch", [1, 6])
def test_embeddings_are_the_pooler_output(models, batch):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(models / "bert")
    model = transformers.AutoModel.from_pretrained(models / "bert").eval()
    options = {"max_length": 6, "truncation": True, "padding": "max_length", "return_tensors": "pt"}
    expected = [model(**tokenizer(text or "", **options)).pooler_output[0].tolist() for text in TEXTS]
    np.testing.assert_allclose(encode(models / "bert", "embedding_hf", batch=batch).x, expected, atol=1e-5)


@pytest.mark.slow
def test_unusable_models_and_lengths_are_refused(models):
    with pytest.raises(InputError, match=r"features\[0\]: max_seq_length is 13, but .* at most 12"):
        encode(models / "bert", "tokenize_hf", 13)
    with pytest.raises(InputError, match="needs at least 3"):
        encode(models / "bert", "tokenize_hf", 2)
    with pytest.raises(InputError, match="no weights for pooler"):
        encode(models / "no-pooler", "embedding_hf")
    with pytest.raises(InputError, match="cannot load the model"):
        encode(models, "tokenize_hf")


@pytest.mark.slow
def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    (tmp_path / "config.json").write_text(
        json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}})
    )
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(InputError, match="code of its own, which is never run"):
        encode(tmp_path, "tokenize_hf")
    assert not (tmp_path / "ran").exists()


def test_the_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match=r"graphmill\[huggingface\]"):
        encode(tmp_path, "tokenize_hf")

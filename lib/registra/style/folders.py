"""Encoders on disk or on the hub, which sentence-transformers reads and writes. Reading one runs no code from it."""

import copy
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from sentence_transformers.util import load_file_path
from tokenizers import Tokenizer
from torch import nn

from registra.errors import RegistraError
from registra.learning.hub import NO_CODE, first_position, load_config, loading, most_tokens
from registra.learning.model import MANIFEST
from registra.style.network import Dense, Parts, PooledTransformer, StyleNetwork, TokenBag

_MODEL2VEC_TOKENS = 512
_TORCH_ACTIVATION = re.compile(r"torch\.nn\.(modules\.(activation|linear)\.)?[A-Z]\w+")


def read_parts(name: str, layers: int | None = None, max_tokens: int | None = None) -> Parts:
    """A sentence-transformers or model2vec model, or a bare transformer."""
    try:
        with loading(f"the encoder {name}"):
            return _read_modules(_full_name(name), layers, max_tokens)
    except RegistraError as error:
        raise RegistraError(f"{str(error).rstrip('.')}. Give a model on the Hugging Face hub or a folder") from None


def write_parts(parts: Parts, folder: Path) -> None:
    network = copy.deepcopy(parts.network).cpu()
    if isinstance(trunk := network.trunk, TokenBag):
        first = [modules.StaticEmbedding(parts.tokenizer, trunk.table().detach())]
    else:
        transformer = copy.deepcopy(parts.transformer_module, {id(parts.transformer_module.model): trunk.model})
        first = [transformer, modules.Pooling(trunk.dimensions, trunk.pooling)]
    chain = [*first, *map(_as_module, network.head), modules.Normalize()]
    SentenceTransformer(modules=chain, device="cpu", local_files_only=True).save(str(folder), create_model_card=False)


def _read_modules(name: str, layers: int | None, max_tokens: int | None) -> Parts:
    """One by one, since `SentenceTransformer(name)` would import the classes that a folder names."""
    (first, folder), *rest = _listed_modules(name)
    head = [_read_layer(name, kind, path) for kind, path in rest if kind not in ("Pooling", "Normalize")]
    if first == "StaticEmbedding":
        return _read_bag(name, folder, head, max_tokens)
    poolings = [modules.Pooling.load(name, path).pooling_mode for kind, path in rest if kind == "Pooling"]
    return _read_transformer(name, folder, [*poolings, "mean"][0], head, layers, max_tokens)


def _full_name(name: str) -> str:
    """As in sentence-transformers, its own models need no prefix."""
    if Path(name).is_dir():
        return name
    if name.startswith((".", "/")):
        raise ValueError("there is no such folder")
    with suppress(OSError):
        if "/" not in name and load_file_path(own := f"sentence-transformers/{name}", "modules.json"):
            return own
    return name


def _listed_modules(name: str) -> list[tuple[str, str]]:
    """The kind and the subfolder of each."""
    if listing := _read_json(name, "modules.json"):
        return [(each["type"].rpartition(".")[2], each["path"]) for each in listing]
    is_model2vec = _read_json(name, "config.json").get("model_type") == "model2vec"
    return [("StaticEmbedding" if is_model2vec else "Transformer", "")]


def _read_json(name: str, file: str, folder: str = "") -> Any:
    path = load_file_path(name, file, folder)
    return json.loads(Path(path).read_bytes()) if path else {}


def _read_bag(name: str, folder: str, head: list[nn.Module], max_tokens: int | None) -> Parts:
    if not (path := load_file_path(name, "tokenizer.json", folder)):
        raise ValueError("it has no tokenizer.json")
    tokenizer, weights = Tokenizer.from_file(path), modules.StaticEmbedding.load_torch_weights(name, folder)
    tokenizer.no_padding()
    # A bag has no use for [CLS] and its like. A model that Registra stored keeps the tokens that it was trained with.
    if not Path(name, MANIFEST).exists():
        tokenizer.post_processor = None
    if "embeddings" in weights:
        table = _model2vec_table(weights, tokenizer)
        max_tokens = max_tokens or _read_json(name, "config.json", folder).get("max_length", _MODEL2VEC_TOKENS)
    else:
        table = weights["embedding.weight"].float()
    if max_tokens:
        tokenizer.enable_truncation(max_tokens)
    return Parts(StyleNetwork(TokenBag(table), head).eval(), tokenizer)


def _model2vec_table(weights: dict[str, torch.Tensor], tokenizer: Tokenizer) -> torch.Tensor:
    """model2vec can store integers, one row for several tokens, and a weight for each. It skips unknown tokens."""
    table = weights["embeddings"].float()
    if "mapping" in weights:
        table = table[weights["mapping"].long()]
    if "weights" in weights:
        table = table * weights["weights"].float()[:, None]
    model = json.loads(tokenizer.to_str())["model"]
    unknown = tokenizer.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
    return table if unknown is None else table.index_fill(0, torch.tensor(unknown), 0)


def _read_transformer(
    name: str, folder: str, pooling: str, head: list[nn.Module], layers: int | None, max_tokens: int | None
) -> Parts:
    if pooling not in ("mean", "cls"):
        raise ValueError(f"it pools by {pooling}, where mean or cls is needed")
    # Only two of the folder's own settings are taken: others could tell transformers to unpickle the weights.
    stored, place = modules.Transformer.load_config(name, folder), {"subfolder": folder, "trust_remote_code": False}
    fewer = {"num_hidden_layers": min(layers, load_config(name, folder).num_hidden_layers)} if layers else {}
    module = modules.Transformer(
        name,
        model_kwargs=place | NO_CODE | {"dtype": torch.float32},
        processor_kwargs=dict(place),
        config_kwargs=place | fewer,
        max_seq_length=max_tokens or stored.get("max_seq_length"),
        do_lower_case=stored.get("do_lower_case", False),
    )
    module.max_seq_length = min(module.max_seq_length, most_tokens(module.model))
    tokenizer = Tokenizer.from_str(module.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(module.max_seq_length)
    trunk = PooledTransformer(module.model, pooling, first_position(module.model))
    return Parts(StyleNetwork(trunk, head).eval(), tokenizer, module)


def _read_layer(name: str, kind: str, folder: str) -> nn.Module:
    if kind == "LayerNorm":
        return modules.LayerNorm.load(name, folder).norm
    config = modules.Dense.load_config(name, folder) if kind == "Dense" else {}
    if config.get("use_residual") or not _TORCH_ACTIVATION.fullmatch(config.get("activation_function", "")):
        raise ValueError(f"its {kind} module is of a kind that Registra does not have")
    module = modules.Dense.load(name, folder)
    return Dense(module.linear, module.activation_function)


def _as_module(layer: Any) -> nn.Module:
    if isinstance(layer, nn.LayerNorm):
        module = modules.LayerNorm(len(layer.weight))
        module.norm = layer
        return module
    weight, bias = layer.linear.weight, layer.linear.bias
    return modules.Dense(weight.shape[1], weight.shape[0], bias is not None, layer.activation, weight, bias)

"""Models from the Hugging Face hub, or from a folder in its layout. Loading one never runs code that comes with it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from tqdm import tqdm
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as hub_logging

from registra.errors import RegistraError
from registra.learning.batching import token_batches

# A model's settings can name classes of its own, and an attention kernel to download. Both are code.
NO_CODE = {"trust_remote_code": False, "attn_implementation": None}
# torch keeps a bf16 kernel for every shape that it has met, which takes gigabytes if lengths vary freely.
LENGTH_STEP = 8
# A CPU is fastest while a batch fits its cache; a GPU needs a large one to be busy.
_BATCH_TOKENS = {"cpu": 2048, "cuda": 32768}


@contextmanager
def loading(name: str | Path) -> Iterator[None]:
    """Keeps transformers quiet about the heads that are not used, and turns its failures into one line."""
    hub_logging.set_verbosity_error()
    hub_logging.disable_progress_bar()
    try:
        # Weights that a model lacks, such as an unused pooler's, are drawn at random, and would change its version.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            yield
    except (UnpicklingError, SafetensorError):
        raise RegistraError(f"cannot load {name}: its weights are damaged, or hold code") from None
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise RegistraError(f"cannot load {name} from a folder or from the Hugging Face hub: {cause}") from None


def load_config(name: str | Path, subfolder: str = "") -> Any:
    with loading(name):
        return AutoConfig.from_pretrained(name, subfolder=subfolder, trust_remote_code=False)


def load_tokenizer(name: str | Path) -> Any:
    with loading(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Where the files are missing, transformers builds an empty one, to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise RegistraError(
            f"{name} has no tokenizer: save the one that it was trained with in the same folder, "
            "or, for a register model, name it in registers.tokenizer"
        )
    return tokenizer


def load_network(name: str | Path, dtype: torch.dtype, kind: Any = AutoModel) -> tuple[Any, set[str]]:
    """A network of one of transformers' `Auto` kinds, and the names of the weights that `name` lacks for it."""
    with loading(name):
        network, report = kind.from_pretrained(name, dtype=dtype, output_loading_info=True, **NO_CODE)
    return network.eval(), set(report["missing_keys"])


def load_encoder(name: str | Path, dtype: torch.dtype, layers: int | None = None) -> Any:
    """The lowest `layers` layers of any encoder."""
    encoder, _ = load_network(name, dtype)
    if layers and layers < encoder.config.num_hidden_layers:
        del layers_of(encoder)[layers:]
        encoder.config.num_hidden_layers = layers
        if getattr(encoder.config, "layer_types", None):
            encoder.config.layer_types = encoder.config.layer_types[:layers]
    return encoder


def layers_of(encoder: Any) -> torch.nn.ModuleList:
    for module in encoder.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return module
    raise RegistraError(f"{encoder.name_or_path} is not a stack of layers: choose an encoder of BERT's kind")


def first_position(network: Any) -> int:
    """RoBERTa and its kin count positions from after the padding token's id."""
    return int(getattr(getattr(network.base_model, "embeddings", None), "padding_idx", -1) + 1)


def most_tokens(network: Any) -> int:
    """The longest text that the network has positions for; 512 if it sets no limit."""
    positions = getattr(network.config, "max_position_embeddings", -1)
    return int(positions) - first_position(network) if positions > 0 else 512


def keep(folder: Path, tokenizer: Any, network: Any, dtype: torch.dtype) -> None:
    """Store a copy in `dtype`. Its bytes do not depend on what the network computes in, or on where it came from."""
    weights = {name: weight.to("cpu", dtype) for name, weight in network.state_dict().items()}
    network.save_pretrained(folder, state_dict=weights)
    network.config.dtype = dtype
    network.config.save_pretrained(folder)
    if tokenizer.is_fast:
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.no_padding()
    for how_it_was_found in ("is_local", "local_files_only"):
        tokenizer.init_kwargs.pop(how_it_was_found, None)
    tokenizer.save_pretrained(folder)


@torch.no_grad()
def in_batches(
    compute: Callable[[np.ndarray], torch.Tensor], lengths: Sequence[int], device: torch.device, singly: bool = False
) -> np.ndarray:
    """The results for texts of these lengths in tokens, in their order. `compute` is given a batch's row numbers."""
    batches = token_batches(lengths, 1 if singly else _BATCH_TOKENS[device.type])
    progress = tqdm(batches, "Encoding", unit="batch", disable=None, delay=5, leave=False)
    results = [compute(batch).float().cpu().numpy() for batch in progress]
    return np.concatenate(results)[np.argsort(np.concatenate(batches))]

"""Finds a text model's files, downloads those that are not on disk yet, and reads its tokenizer."""

import json
import logging
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from foible.errors import FoibleError
from foible.text.encoder import (
    DEFAULT_ENCODER,
    ENTAILMENT_MODEL,
    MULTILINGUAL_ENCODER,
    MULTILINGUAL_ENTAILMENT,
)

log = logging.getLogger(__name__)

SAFETENSORS = "model.safetensors"
PINNED = {
    DEFAULT_ENCODER: ("751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model_quantized.onnx"),
    MULTILINGUAL_ENCODER: ("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", SAFETENSORS),
    ENTAILMENT_MODEL: ("6f5cf0a2b59cabb106aca4c287eed12e357e90eb", SAFETENSORS),
    MULTILINGUAL_ENTAILMENT: ("8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c", SAFETENSORS),
}
"""The revisions and weights on which the shipped heads and thresholds were fitted."""
PREFERRED_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TORCH_WEIGHTS = (SAFETENSORS, "model.safetensors.index.json", "pytorch_model.bin")
HUB_WAIT_SECONDS = 30
SETTINGS = (
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
)


class ModelFiles(NamedTuple):
    folder: Path
    weights: Path
    """An ONNX graph, or safetensors."""

    def settings(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    def tokenizer(self) -> Any:
        """It neither pads nor cuts."""
        from tokenizers import Tokenizer

        settings = json.loads((self.folder / "tokenizer.json").read_bytes())
        tokenizer = Tokenizer.from_str(json.dumps(settings | {"truncation": None, "padding": None}))
        # From 1.0 on, only a compiled tokenizer encodes.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def locate(name: str) -> ModelFiles | None:
    """The files of a folder or hub repository; None for a model that is left to PyTorch."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = _in_folder(name, folder)
        if not files and not any((folder / file).exists() for file in ("config.json", "modules.json")):
            raise FoibleError(
                "this folder holds no encoder",
                "It needs model.onnx and tokenizer.json, or a saved sentence-transformers model.",
                file=folder,
            )
        return files
    if folder.exists() or folder.is_absolute() or name.startswith((".", "~")):
        raise FoibleError("not a folder", "Name the folder that holds the encoder, or a hub id.", file=name)
    try:
        return _on_hub(name)
    except Exception as error:  # Each release of the hub client raises its own HTTP library's errors.
        raise FoibleError(
            f"The model {name} is not on this machine and could not be downloaded: {first_line(error)}",
            "Check the name and the network. To work offline, run this where huggingface.co is reachable:\n"
            f'  python -c "from foible.text.model_files import locate; locate({name!r})"\n'
            "then copy the Hugging Face cache (HF_HOME, by default ~/.cache/huggingface) to this machine.",
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _choose_weights(name: str, files: Collection[str]) -> str | None:
    if name in PINNED:
        wanted = [PINNED[name][1]]
    else:
        graphs = sorted((file for file in files if file.endswith(".onnx")), key=lambda f: (len(f), f))
        # Whoever has installed PyTorch may have a GPU for it.
        on_numpy = "tokenizer.json" in files and not find_spec("sentence_transformers")
        wanted = [*PREFERRED_GRAPHS, *graphs, *([SAFETENSORS] if on_numpy else [])]
    return next((file for file in wanted if file in files), None)


def _in_folder(name: str, folder: Path) -> ModelFiles | None:
    found = [*folder.glob("*"), *folder.glob("onnx/*.onnx")]
    weights = _choose_weights(name, [path.relative_to(folder).as_posix() for path in found])
    return ModelFiles(folder, folder / weights) if weights else None


def _on_hub(name: str) -> ModelFiles | None:
    import huggingface_hub as hub

    revision = PINNED[name][0] if name in PINNED else None
    tokenizer = hub.try_to_load_from_cache(name, "tokenizer.json", revision=revision)
    if isinstance(tokenizer, str) and (cached := _in_folder(name, Path(tokenizer).parent)):
        return cached
    has_weights = any(isinstance(hub.try_to_load_from_cache(name, file), str) for file in TORCH_WEIGHTS)
    if has_weights and name not in PINNED and find_spec("sentence_transformers"):
        return None

    listing = hub.model_info(name, revision=revision, timeout=HUB_WAIT_SECONDS)
    files = {file.rfilename for file in listing.siblings or ()}
    weights = _choose_weights(name, files)
    if weights is None or "tokenizer.json" not in files:
        return None
    log.info("Downloading the model %s, once.", name)
    # The weights come last, so an interrupted download never looks complete.
    for file in (*SETTINGS, f"{weights}_data", f"{weights}.data"):
        if file in files:
            hub.hf_hub_download(name, file, revision=revision)
    path = Path(hub.hf_hub_download(name, weights, revision=revision))
    return ModelFiles(path.parents[weights.count("/")], path)

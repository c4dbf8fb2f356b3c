"""Finds an encoder's files, and downloads those that are not on disk yet."""

import logging
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from foible.errors import FoibleError
from foible.text.encoder import DEFAULT_ENCODER

log = logging.getLogger(__name__)

# The shipped heads were fitted on this revision's vectors.
REVISIONS = {DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9"}
PREFERRED_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TORCH_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
HUB_WAIT_SECONDS = 30
SETTINGS = (
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
)


class OnnxFiles(NamedTuple):
    folder: Path
    graph: Path


def locate(name: str) -> OnnxFiles | None:
    """The ONNX export of a folder or hub repository; None for a model that has only PyTorch weights."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = _in_folder(folder)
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
            f"The encoder {name} is not on this machine and could not be downloaded: {first_line(error)}",
            "Check the name and the network. To work offline, run this where huggingface.co is reachable:\n"
            f'  python -c "from foible.text.load_encoder import load_encoder; load_encoder({name!r})"\n'
            "then copy the Hugging Face cache (HF_HOME, by default ~/.cache/huggingface) to this machine.",
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _choose_graph(files: Collection[str]) -> str | None:
    preferred = (graph for graph in PREFERRED_GRAPHS if graph in files)
    others = sorted((file for file in files if file.endswith(".onnx")), key=lambda file: (len(file), file))
    return next(preferred, others[0] if others else None)


def _in_folder(folder: Path) -> OnnxFiles | None:
    found = [*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")]
    graph = _choose_graph([path.relative_to(folder).as_posix() for path in found])
    return OnnxFiles(folder, folder / graph) if graph else None


def _on_hub(name: str) -> OnnxFiles | None:
    import huggingface_hub as hub

    revision = REVISIONS.get(name)
    tokenizer = hub.try_to_load_from_cache(name, "tokenizer.json", revision=revision)
    if isinstance(tokenizer, str) and (cached := _in_folder(Path(tokenizer).parent)):
        return cached
    has_weights = any(isinstance(hub.try_to_load_from_cache(name, file), str) for file in TORCH_WEIGHTS)
    if has_weights and find_spec("sentence_transformers"):
        return None

    listing = hub.model_info(name, revision=revision, timeout=HUB_WAIT_SECONDS)
    files = {file.rfilename for file in listing.siblings or ()}
    graph = _choose_graph(files)
    if graph is None or "tokenizer.json" not in files:
        return None
    log.info("Downloading the encoder %s, once.", name)
    # The graph comes last, so an interrupted download never looks complete.
    for file in (*SETTINGS, f"{graph}_data", f"{graph}.data"):
        if file in files:
            hub.hf_hub_download(name, file, revision=revision)
    path = Path(hub.hf_hub_download(name, graph, revision=revision))
    return OnnxFiles(path.parents[graph.count("/")], path)

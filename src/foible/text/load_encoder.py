"""Loads any encoder from the Hugging Face hub or from a folder."""

from foible.text.encoder import DEFAULT_ENCODER, Encoder, OnProgress
from foible.text.model_files import locate
from foible.text.onnx_model import OnnxModel
from foible.text.torch_model import TorchModel
from foible.text.vector_cache import CachedEncoder


def load_encoder(name: str | None = None, *, progress: OnProgress | None = None) -> Encoder:
    """The encoder in a hub repository or a folder: its ONNX export if it has one, else its PyTorch weights.

    `progress` is told (texts done, texts in all) while a call to `embed` runs.
    """
    name = name or DEFAULT_ENCODER
    graph = locate(name)
    return CachedEncoder(name, OnnxModel(graph) if graph else TorchModel(name), progress)

"""Runs a network without PyTorch: an ONNX graph on ONNX Runtime or tract, and BERT's safetensors on NumPy."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.special import softmax

from foible.errors import FoibleError
from foible.text.encoder import Vectors
from foible.text.model_files import ModelFiles

Feed = Mapping[str, NDArray[Any]]

MOST_THREADS = 16
BATCH_TOKENS = 512
INPUTS: dict[str, Callable[[list[int]], Sequence[int]]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": lambda ids: [1] * len(ids),
    "token_type_ids": lambda ids: [0] * len(ids),
    "position_ids": lambda ids: range(len(ids)),
}
OUTPUTS = ("sentence_embedding", "token_embeddings", "last_hidden_state")
TRACT_LIMITS = (
    "\nWithout onnxruntime it runs on tract, which knows fewer operators and follows no link to a weights "
    "file. Try a plain folder (`hf download NAME --local-dir FOLDER`), or a Python that has onnxruntime."
)


class Graph(Protocol):
    inputs: dict[str, DTypeLike]
    output: str | None
    """The first of the wanted names that the graph has. With none, its first output is used."""

    def run(self, feed: Feed) -> NDArray[Any]:
        """Works on the caller's thread alone, and any number of threads may call at once."""


class OnnxRuntimeGraph:
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
        types = {"tensor(int32)": np.int32, "tensor(bool)": np.bool_, "tensor(float)": np.float32}
        self.inputs: dict[str, DTypeLike] = {
            each.name: types.get(each.type, np.int64) for each in self._session.get_inputs()
        }
        outputs = [each.name for each in self._session.get_outputs()]
        self.output = next((name for name in wanted if name in outputs), None)
        self._selected = [self.output or outputs[0]]

    def run(self, feed: Feed) -> NDArray[Any]:
        return np.asarray(self._session.run(self._selected, feed)[0])


class TractGraph:
    def __init__(self, path: Path, wanted: Sequence[str]) -> None:
        import tract

        try:
            model = self._load(path, batch_of_one=False)
        except tract.TractError:
            # Some graphs multiply batch by length, which tract cannot do while both are unknown.
            # Others name the batch throughout, and then it refuses a number.
            model = self._load(path, batch_of_one=True)
        types = {
            tract.DatumType.I32: np.int32,
            tract.DatumType.BOOL: np.bool_,
            tract.DatumType.F32: np.float32,
        }
        self.inputs: dict[str, DTypeLike] = {
            model.input_name(index): types.get(fact.datum_type(), np.int64)
            for index, fact in enumerate(model.input_facts())
        }
        self.output: str | None = None
        # tract lists outputs by the names of their nodes, and knows their own names only when asked for one.
        for name in wanted:
            with suppress(tract.TractError):
                model.transform(json.dumps({"name": "select_outputs", "outputs": [name]}))
                self.output = name
                break
        self._runnable = model.into_runnable()

    def run(self, feed: Feed) -> NDArray[Any]:
        return np.asarray(self._runnable.run([feed[name] for name in self.inputs])[0].to_numpy())

    @staticmethod
    def _load(path: Path, *, batch_of_one: bool) -> Any:
        import tract

        model = tract.onnx().load(path)
        for index in range(model.input_count() if batch_of_one else 0):
            kind = str(model.input_fact(index)).rpartition(",")[2]
            model.set_input_fact(index, f"1,length,{kind}")
        # Exporters make up names for sizes that they did not work out, and tract would hold them to those.
        for index in range(model.output_count()):
            model.set_output_fact(index, None)
        return model.into_model()


RUNTIMES: dict[str, Callable[[Path, Sequence[str]], Graph]] = {
    "onnxruntime": OnnxRuntimeGraph,
    "tract": TractGraph,
}


def best_runtime() -> str:
    """The first of RUNTIMES that can be imported."""
    reasons = []
    for name in RUNTIMES:
        try:
            import_module(name)
        except ImportError as error:
            reasons.append(str(error))
        else:
            return name
    raise FoibleError(
        f"Nothing here can run the encoder: {'; '.join(reasons)}.",
        "Run `pip install onnxruntime` or, where that does not work, `pip install tract`.",
    )


class OnnxNetwork:
    def __init__(self, files: ModelFiles, runtime: str) -> None:
        self._graph = RUNTIMES[runtime](files.weights, OUTPUTS)
        if unknown := self._graph.inputs.keys() - INPUTS.keys():
            raise ValueError(f"it asks for {min(unknown)}, which a text does not give")
        self.is_pooled = self._graph.output == "sentence_embedding"

    def run(self, sequences: Sequence[list[int]]) -> Iterator[Vectors]:
        """The output for each sequence of token ids."""
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        # A quantised model scales by the whole batch, so each text goes alone and threads give the speed.
        with ThreadPoolExecutor(min(usable or 1, MOST_THREADS)) as pool:
            yield from pool.map(self._run_one, sequences)

    def _run_one(self, ids: list[int]) -> Vectors:
        feed = {name: np.array([INPUTS[name](ids)], dtype=kind) for name, kind in self._graph.inputs.items()}
        return np.asarray(self._graph.run(feed)[0], dtype=np.float32)


class Bert:
    """BERT, RoBERTa or XLM-RoBERTa. It needs only NumPy, so it runs on every Python."""

    is_pooled = False

    @staticmethod
    def can_run(files: ModelFiles) -> bool:
        config = files.settings("config.json")
        return (
            config.get("model_type") in ("bert", "roberta", "xlm-roberta")
            and config.get("hidden_act") == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and "bfloat16" not in (config.get("dtype"), config.get("torch_dtype"))
            and "Dense" not in str(files.settings("modules.json"))
        )

    def __init__(self, files: ModelFiles) -> None:
        import safetensors

        self._config = files.settings("config.json")
        file = cast(Any, safetensors).safe_open(files.weights, "numpy")
        stored = {re.sub(r"\A(?:bert|roberta|deberta)\.|_proj", "", name): name for name in file.keys()}  # noqa: SIM118
        # Most of a multilingual model is its table of words, of which a text needs a few rows.
        self._words = file.get_slice(stored.pop("embeddings.word_embeddings.weight"))
        self._weights = {
            name: np.asarray(file.get_tensor(key), dtype=np.float32) for name, key in stored.items()
        }
        self._positions = self._position_vectors()
        self.longest = len(self._positions)

    def run(self, sequences: Sequence[list[int]]) -> Iterator[Vectors]:
        """The last layer's vector of each token, for each sequence of token ids."""
        start = tokens = 0
        for end, ids in enumerate(sequences, 1):
            tokens += len(ids)
            if tokens >= BATCH_TOKENS or end == len(sequences):
                yield from self._run_batch(sequences[start:end])
                start, tokens = end, 0

    def dense(self, name: str, inputs: Vectors) -> Vectors:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _position_vectors(self) -> Vectors:
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        positions: Vectors = self._weights["embeddings.position_embeddings.weight"][first:]
        return positions + self._weights["embeddings.token_type_embeddings.weight"][0:1]

    def _run_batch(self, sequences: Sequence[list[int]]) -> list[Vectors]:
        """The sequences lie end to end, with no padding. Only attention has to know where each one is."""
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, sequences), initial=0))]
        words = np.concatenate([self._words[token : token + 1] for ids in sequences for token in ids])
        positions = np.concatenate([self._positions[: len(ids)] for ids in sequences])
        state = self._norm("embeddings", words + positions)
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            parts = [
                self.dense(f"{layer}.attention.self.{part}", state) for part in ("query", "key", "value")
            ]
            attended = np.concatenate(
                [self._attend(layer, *(part[span] for part in parts)) for span in spans]
            )
            state += self.dense(f"{layer}.attention.output.dense", attended)
            state = self._norm(f"{layer}.attention.output", state)
            state += self.dense(
                f"{layer}.output.dense", _gelu(self.dense(f"{layer}.intermediate.dense", state))
            )
            state = self._norm(f"{layer}.output", state)
        return [state[span] for span in spans]

    def _attend(self, layer: str, *parts: Vectors) -> Vectors:
        query, key, value = map(self._by_head, parts)
        weights: Vectors = softmax(self._scores(layer, query, key), axis=-1)
        return (weights @ value).swapaxes(0, 1).reshape(parts[0].shape)

    def _by_head(self, part: Vectors) -> Vectors:
        return part.reshape(len(part), self._config["num_attention_heads"], -1).swapaxes(0, 1)

    def _scores(self, layer: str, query: Vectors, key: Vectors) -> Vectors:
        scores: Vectors = query @ key.swapaxes(1, 2) * query.shape[-1] ** -0.5
        return scores

    def _norm(self, name: str, state: Vectors) -> Vectors:
        state -= state.mean(axis=1, keepdims=True)
        state /= np.sqrt(np.square(state).mean(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        state *= self._weights[f"{name}.LayerNorm.weight"]
        state += self._weights[f"{name}.LayerNorm.bias"]
        return state


class Deberta(Bert):
    """DeBERTa 3, as a classifier. A token has no position, only its distance from each other one."""

    def __init__(self, files: ModelFiles) -> None:
        super().__init__(files)
        self._distances = self._norm("encoder", self._weights["encoder.rel_embeddings.weight"].copy())
        self._projected: dict[tuple[str, str], Vectors] = {}

    def classify(self, sequences: Sequence[list[int]]) -> Vectors:
        """The probability of each label, for each sequence of token ids."""
        first = np.stack([tokens[0].copy() for tokens in self.run(sequences)])
        shares: Vectors = softmax(self.dense("classifier", _gelu(self.dense("pooler.dense", first))), axis=1)
        return shares

    def _position_vectors(self) -> Vectors:
        return np.zeros((self._config["max_position_embeddings"], 1), dtype=np.float32)

    def _scores(self, layer: str, query: Vectors, key: Vectors) -> Vectors:
        at = np.arange(query.shape[1])
        rows = self._buckets(at[:, None] - at)
        near, rows = slice(rows.min(), rows.max() + 1), rows - rows.min()
        to_distance = query @ self._projection(layer, "key")[:, :, near]
        from_distance = key @ self._projection(layer, "query")[:, :, near]
        scores = query @ key.swapaxes(1, 2) + to_distance[:, at[:, None], rows] + from_distance[:, at, rows]
        return np.asarray(scores * (3 * query.shape[-1]) ** -0.5, dtype=np.float32)

    def _buckets(self, distances: NDArray[np.intp]) -> NDArray[np.intp]:
        """The row for each distance. Long distances share rows, on a logarithmic scale."""
        exact, size = self._config["position_buckets"] // 2, np.abs(distances)
        far = np.log(np.maximum(size, exact) / exact) / np.log((self.longest - 1) / exact)
        size = np.where(size <= exact, size, exact + np.ceil(far * (exact - 1)))
        return np.asarray(2 * exact + np.sign(distances) * size, dtype=np.intp)

    def _projection(self, layer: str, part: str) -> Vectors:
        if (layer, part) not in self._projected:
            projected = self.dense(f"{layer}.attention.self.{part}", self._distances)
            self._projected[layer, part] = self._by_head(projected).swapaxes(1, 2)
        return self._projected[layer, part]


def _gelu(values: Vectors) -> Vectors:
    """By tanh, which is within 0.001 of the error function and several times as fast."""
    gate = np.square(values)
    gate *= 0.035677408
    gate += 0.79788456
    gate *= values
    np.tanh(gate, out=gate)
    gate += 1
    gate *= values
    gate *= 0.5
    return gate

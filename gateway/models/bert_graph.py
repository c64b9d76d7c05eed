"""Builds a BERT-family encoder as an ONNX graph with 8-bit weights, from its safetensors.

Run as `python -m gateway.models.bert_graph CONFIG SAFETENSORS TARGET`, so that the memory which
this takes is never the server's. The graph takes one text at a time, so it needs no attention mask.
"""

import re
import sys
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy the bfloat16 that some weights come in.
import msgspec
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

_OPSET, _IR_VERSION = 20, 10
_ROWS_AT_ONCE = 8192
# These count positions from the padding token's id, and not from 0.
_ROBERTAS = ("roberta", "xlm-roberta", "camembert")
FAMILY = ("bert", *_ROBERTAS)


class BertConfig(msgspec.Struct, frozen=True):
    """The part of `config.json` that decides the computation."""

    model_type: str
    num_hidden_layers: int = 0
    num_attention_heads: int = 0
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12
    pad_token_id: int | None = 0
    position_embedding_type: str = "absolute"

    def __post_init__(self) -> None:
        if self.model_type not in FAMILY:
            raise ValueError(
                f"it has no ONNX file, and only {', '.join(FAMILY)} are converted, "
                f"not {self.model_type}"
            )
        if (self.hidden_act, self.position_embedding_type) != ("gelu", "absolute"):
            raise ValueError("it has no ONNX file, and its activation or positions are not BERT's")


def write_encoder(config: BertConfig, safetensors: Path, target: Path) -> None:
    """The weights go beside it, in a file that ONNX Runtime maps and does not read whole."""
    with safe_open(safetensors, "numpy") as weights:
        model = _Encoder(config, weights).model()
    onnx.save(model, target, save_as_external_data=True, location=f"{target.name}_data")


class _Encoder:
    def __init__(self, config: BertConfig, weights: Any) -> None:
        self._config = config
        self._weights = weights
        self._keys = {re.sub(r"^(bert|roberta)\.", "", key): key for key in weights.keys()}  # noqa: SIM118
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self._embedded("input_ids")
        for number in range(self._config.num_hidden_layers):
            states = self._layer(states, f"encoder.layer.{number}")
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
        output = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "tokens", None])
        graph = helper.make_graph(self._nodes, "encoder", [ids], [output], self._constants)
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def _embedded(self, ids: str) -> str:
        table = self._weights.get_slice(self._keys["embeddings.word_embeddings.weight"])
        count = table.get_shape()[0]
        parts = [
            _quantised(table[start : min(start + _ROWS_AT_ONCE, count)].astype(np.float32))
            for start in range(0, count, _ROWS_AT_ONCE)
        ]
        rows, scales = (
            self._node("Gather", np.concatenate(each), ids) for each in zip(*parts, strict=True)
        )
        words = self._node("Mul", self._node("Cast", rows, to=TensorProto.FLOAT), scales)
        first = (self._config.pad_token_id or 0) + 1 if self._config.model_type in _ROBERTAS else 0
        positions = self._tensor("embeddings.position_embeddings.weight")[first:]
        positions = positions + self._tensor("embeddings.token_type_embeddings.weight")[0]
        used = self._node("Slice", positions, np.array([0]), self._node("Shape", ids, start=1))
        return self._normalised(self._node("Add", words, used), "embeddings")

    def _layer(self, states: str, name: str) -> str:
        heads = self._config.num_attention_heads
        parts = [
            self._dense(states, f"{name}.attention.self.{p}") for p in ("query", "key", "value")
        ]
        attended = self._node("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=heads)
        states = self._residual(states, attended, f"{name}.attention.output")
        widened = self._node("Gelu", self._dense(states, f"{name}.intermediate.dense"))
        return self._residual(states, widened, f"{name}.output")

    def _residual(self, states: str, change: str, name: str) -> str:
        return self._normalised(
            self._node("Add", states, self._dense(change, f"{name}.dense")), name
        )

    def _dense(self, states: str, name: str) -> str:
        # Seven bits, or the sums overflow on x86 processors that lack VNNI.
        rows, scales = _quantised(self._tensor(f"{name}.weight"), largest=63)
        inputs = states, rows.T.copy(), scales[:, 0], "", self._tensor(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _normalised(self, states: str, name: str) -> str:
        scale, bias = (self._tensor(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config.layer_norm_eps
        return self._node("LayerNormalization", states, scale, bias, epsilon=epsilon)

    def _tensor(self, name: str) -> NDArray[np.float32]:
        # The first BERTs were saved with TensorFlow's names for a LayerNorm's two parts.
        older = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        key = self._keys.get(name) or self._keys[older]
        tensor: NDArray[np.float32] = self._weights.get_tensor(key).astype(np.float32)
        return tensor

    def _node(self, operator: str, *inputs: str | NDArray[np.generic], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, values: NDArray[np.generic]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant_{len(self._constants)}"))
        return self._constants[-1].name


def _quantised(
    rows: NDArray[np.float32], largest: int = 127
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row as whole numbers, and the scale that brings it back."""
    scales = np.maximum(np.abs(rows).max(axis=-1, keepdims=True), 1e-12) / np.float32(largest)
    return np.rint(rows / scales).astype(np.int8), scales


if __name__ == "__main__":
    config_file, weights_file, target_file = map(Path, sys.argv[1:])
    try:
        bert = msgspec.json.decode(config_file.read_text("utf-8-sig"), type=BertConfig)
        write_encoder(bert, weights_file, target_file)
    except KeyError as missing:
        sys.exit(f"its safetensors have no {missing}")
    except (msgspec.DecodeError, SafetensorError, OSError) as error:
        sys.exit(str(error))

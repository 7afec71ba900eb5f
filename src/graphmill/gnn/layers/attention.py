"""What layers with attention share: heads that are joined or averaged, a residual, and a bias."""

from abc import abstractmethod
from typing import ClassVar

from ...errors import InputError
from ...runtime.checks import one_of
from ..block_matrices import ATTENTION, Pooling
from ..graph_matrices import Form
from ..model import Shapes
from .base import Layer, Settings
from .operations import EndScores, Operations, PairScores, Rows
from .parameters import LayerWeights


class AttentionLayer(Layer):
    """A subclass says how an edge is scored, and with which parameters."""

    defaults: ClassVar = {"negative_slope": 0.2, "add_self_loops": True, "last_heads": "auto"}
    attends = weights_first = True
    input_linears: tuple[str, ...] = ("sender", "residual")

    def __init__(
        self, weights: LayerWeights, inputs: int | None, settings: Settings, heads: int, channels: int
    ) -> None:
        self.heads, self.channels = heads, channels
        self.sender = weights.matrix(self.sender_key(weights), inputs, heads * channels)
        self.inputs = self.sender.inputs
        self.averages = self._averages(weights, settings["last_heads"])
        self.outputs = channels if self.averages else heads * channels
        self.bias = weights.parameter("bias", self.outputs) if "bias" in weights else None
        self.residual = None
        if "res.weight" in weights:
            self.residual = weights.matrix("res.weight", self.inputs, self.outputs)
        self.slope = settings["negative_slope"]
        self.pooling = Pooling(Form(self_loops=settings["add_self_loops"]), ATTENTION)

    @staticmethod
    @abstractmethod
    def sender_key(weights: LayerWeights) -> str:
        """That of the weight which makes the messages."""

    @staticmethod
    @abstractmethod
    def head_shapes(inputs: int, heads: int, channels: int) -> Shapes:
        """Of all its parameters but the last bias."""

    @abstractmethod
    def scores(self, ops: Operations[Rows], x: Rows) -> EndScores | PairScores[Rows]: ...

    @classmethod
    def shapes(cls, inputs: int, outputs: int, heads: int = 1, averages: bool = False) -> Shapes:
        if outputs % heads and not averages:
            raise InputError(f"{heads} joined heads cannot share a layer's {outputs} outputs")
        return cls.head_shapes(inputs, heads, outputs if averages else outputs // heads) | {
            "bias": (outputs,)
        }

    @property
    def product_width(self) -> int:
        return self.heads * self.channels

    def _averages(self, weights: LayerWeights, last_heads: str) -> bool:
        """PyG does not save `concat`, but a bias, a residual or the next layer shows the width."""
        one_of("value of last_heads", last_heads, ("auto", "concat", "mean"))
        if self.heads == 1:
            return False
        if last_heads != "auto" and not weights.following:
            return last_heads == "mean"
        for key in ("bias", "res.weight"):
            if key in weights:
                return weights.shape(key)[:1] == (self.channels,)
        if following := weights.following:
            return following.shape(self.sender_key(following))[-1:] == (self.channels,)
        raise InputError('the last layer has no bias to tell its width: set last_heads to "concat" or "mean"')

    def forward(self, ops: Operations[Rows], x: Rows, activation: str) -> Rows:
        scores = self.scores(ops, x)
        root = (ops.targets(x), self.residual) if self.residual else None
        return ops.attend(
            x, self.sender, scores, activation, averages=self.averages, bias=self.bias, root=root
        )

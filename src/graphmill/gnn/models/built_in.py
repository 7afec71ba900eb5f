"""A model for each kind of layer, named as in PyG."""

from ..layers.gat import GatLayer
from ..layers.gatv2 import GatV2Layer
from ..layers.gcn import GcnLayer
from ..layers.gin import GinLayer
from ..layers.sage import SageLayer
from ..model import Model
from .stack import Stack


class GCN(Stack, layer=GcnLayer): ...


class GIN(Stack, layer=GinLayer): ...


class SAGE(Stack, layer=SageLayer): ...


class GAT(Stack, layer=GatLayer): ...


class GATv2(Stack, layer=GatV2Layer): ...


BUILT_IN: dict[str, type[Model]] = {kind.name: kind for kind in Stack.__subclasses__()}

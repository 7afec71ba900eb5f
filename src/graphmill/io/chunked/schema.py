"""The keys of `metadata.json`, and the type of each."""

from typing import Any

from pydantic import Field

from .document import Count, Document, Text


class _Format(Document):
    name: Text


class Entry(Document):
    format: _Format
    data: list[Text]
    row_counts: list[Count] | None = None


class LabelProperties(Document):
    COLUMN_NAME: Text = ""
    VALUE_COUNTS: Any = None
    MIN_VALUE: Any = None


class GraphInfo(Document):
    """GSProcessing's account of the labels, masks and features, by type."""

    ntype_to_label_masks: dict[str, list[Text]] = Field(default_factory=dict)
    etype_to_label_masks: dict[str, list[Text]] = Field(default_factory=dict)
    nfeat_size: dict[str, dict[str, Any]] = Field(default_factory=dict)
    efeat_size: dict[str, dict[str, Any]] = Field(default_factory=dict)
    label_properties: dict[str, LabelProperties] = Field(default_factory=dict)
    label_map: Any = None
    is_multilabel: Any = False


class MetadataDocument(Document):
    graph_name: Text = "graph"
    node_type: list[Text]
    num_nodes_per_type: list[Count] | None = None
    num_nodes_per_chunk: list[list[Count]] | None = None  # in place of that, as DGL's guide has it
    edge_type: list[Text]
    num_edges_per_type: list[Count] | None = None
    edges: dict[Text, Entry] = Field(default_factory=dict)
    node_data: dict[Text, dict[Text, Entry]] = Field(default_factory=dict)
    edge_data: dict[Text, dict[Text, Entry]] = Field(default_factory=dict)
    raw_id_mappings: dict[Text, Entry] = Field(default_factory=dict)
    graph_info: GraphInfo | None = None

"""What GSProcessing calls the files and the types of a chunked graph, for a build and for readers alike."""

METADATA, UPDATED_METADATA = "metadata.json", "updated_row_counts_metadata.json"
METADATA_NAMES = (UPDATED_METADATA, METADATA)  # the preferred one first
LAUNCH_ARGUMENTS = "launch_arguments.json"
SAVED_STATISTICS = "precomputed_transformations.json"
CONFIG_SUFFIX = "_with_transformations.json"
RAW_IDS = "raw_id_mappings"
LABEL_MAPS = "label_maps.json"
BUILD_RECORD = "build_record.json"

OTHER, USUAL_CAP = "GSP_CONSTANT_OTHER", 100  # GSProcessing pools the categories beyond that many
TOKEN_OUTPUTS = ("input_ids", "attention_mask", "token_type_ids")

Relation = tuple[str, str, str]
Kind = str | Relation  # a vertex type or an edge type
NODE, EDGE = "_N", ("_N", "_E", "_N")  # the types of a graph that has only one of each


def kind_name(kind: Kind) -> str:
    return kind if isinstance(kind, str) else ":".join(kind)


def forward_of(kind: Kind) -> Relation | None:
    """The edge type that this one is the reverse of, if it is named so."""
    if isinstance(kind, str) or not kind[1].endswith("-rev"):
        return None
    return kind[2], kind[1].removesuffix("-rev"), kind[0]

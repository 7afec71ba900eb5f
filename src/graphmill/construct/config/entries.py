"""The parts of one node or edge entry, as the plan's records."""

from ...graph.columns import USUAL_MASKS
from ...io.chunked.names import SAVED_STATISTICS
from ...io.json_text import Location
from .. import plan
from . import native
from .checking import Checker
from .options import OPTIONS


def _relative(paths: list[str]) -> tuple[str, ...]:
    return tuple(path.removeprefix("./") or "." for path in paths)


def source(data: native.Data, at: Location, checker: Checker) -> plan.InputTable:
    at = [*at, "data"]
    files, where = _relative(data.files), checker.path([*at, "files"])
    if data.format != "csv":
        for key in ("column_names", "null_values", "skip_rows", "decimal_commas"):
            if getattr(data, key):
                checker.error([*at, key], "this key is for CSV files only")
        return plan.InputTable(data.format, files, where=where)
    if data.separator is None:
        checker.error([*at, "separator"], 'this key is required for CSV; it is usually ","')
    if data.separator == data.quote:
        checker.error([*at, "separator"], "should differ from the quote character")
    names = tuple(data.column_names) if data.column_names else None
    dialect = data.quote, data.encoding, data.skip_rows, tuple(data.decimal_commas)
    return plan.InputTable("csv", files, data.separator, names, tuple(data.null_values), where, *dialect)


def feature(given: native.Feature, at: Location, on_edges: bool, checker: Checker) -> plan.Feature:
    columns = tuple(given.column)
    if len(columns) > 1 and given.name is None:
        checker.error([*at, "name"], "this key is required with a list of columns")
    if given.data is not None:
        checker.doubt([*at, "data"], "not read: a feature is read from the files of its node or edge entry")
    if given.precomputed_transformation is not None:
        checker.doubt([*at, "precomputed_transformation"], f"only {SAVED_STATISTICS} is read")
    transformation = given.transformation or native.Transformation(name="no-op")
    if transformation.name == "edge_dst_hard_negative" and not on_edges:
        checker.error([*at, "transformation", "name"], "hard negatives are for edges only")
    kwargs = {key: value for key, value in (transformation.kwargs or {}).items() if value is not None}
    options = checker.parse(OPTIONS[transformation.name], kwargs, [*at, "transformation", "kwargs"])
    values = options.model_dump() if options else {}
    if len(columns) > 1 and (values.get("action") == "tokenize_hf" or "hard_node_mapping_dict" in values):
        checker.error([*at, "column"], "tokens and hard negatives are made of one column")
    name = given.name or columns[0]
    return plan.Feature(name, columns, transformation.name, values, where=checker.path(at))


def label(given: native.Label, at: Location, on_edges: bool, checker: Checker) -> plan.Label:
    column = given.column or ""
    if given.type == "link_prediction":
        column = ""
        if not on_edges:
            checker.error([*at, "type"], "link prediction is for edges only")
    elif not column:
        checker.error([*at, "column"], f"{given.type} needs the name of the label column")
    separator = given.separator if given.type == "classification" else None
    if given.separator and not separator:
        checker.doubt([*at, "separator"], "only a classification can have several labels in a row")
    split = _split(given, at, on_edges, checker)
    is_unsplit = isinstance(split, plan.RateSplit) and not any(split.rates)
    masks = () if is_unsplit else tuple(given.mask_field_names or USUAL_MASKS)
    return plan.Label(given.type, column, split, separator, masks, checker.path(at), given.keep_numbers)


def _split(
    given: native.Label, at: Location, on_edges: bool, checker: Checker
) -> plan.RateSplit | plan.CustomSplit:
    rate, files = given.split_rate, given.custom_split_filenames
    if files is None:
        return plan.RateSplit(rate.train, rate.val, rate.test, rate.unused) if rate else plan.RateSplit()
    if rate:
        checker.notice([*at, "split_rate"], "ignored: custom_split_filenames decides the split")
    if files.column and len(files.column) != 1 + on_edges:
        wanted = "two columns, the source and the destination" if on_edges else "one column, the node id"
        checker.error([*at, "custom_split_filenames", "column"], f"should name {wanted}")
    return plan.CustomSplit(
        _relative(files.train), _relative(files.valid), _relative(files.test), tuple(files.column)
    )

"""Damage inside a file whose wrapping is then mended, so that the checks behind the wrapping are reached."""

import gzip
import io
import json
import struct
import warnings
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from .mutations import TEXTS, damage_array, damage_bytes, damage_json, damage_text, damage_value, damage_word

_ARROW_TYPES = [
    *(pa.string(), pa.large_string(), pa.binary(), pa.bool_(), pa.int8(), pa.uint64(), pa.float16()),
    *(pa.float64(), pa.decimal128(30, 2), pa.timestamp("s", "UTC"), pa.duration("s")),
]


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def parquet(table, **notes):
    stream = io.BytesIO()
    table = pa.table(table)
    pq.write_table(table.replace_schema_metadata(notes) if notes else table, stream)
    return stream.getvalue()


def _sections(value):
    if isinstance(value, dict) and "checksums" in value:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sections(item)


def _store(random, data):
    start = len(data) - 24 - int.from_bytes(data[-24:-16], "little")
    body, manifest = bytearray(data[:start]), json.loads(data[start:-24])
    if random.random() < 0.5:
        manifest = damage_value(random, manifest)
    else:
        section = random.choice(list(_sections(manifest)))
        span = slice(section["offset"], section["offset"] + section["bytes"])
        body[span] = damage_word(random, bytes(body[span]))
        section["checksums"] = [xxh3_64_hexdigest(body[span])] * len(section["checksums"])
    text = json.dumps(manifest).encode()
    return bytes(body) + text + struct.pack("<QQ", len(text), xxh3_64_intdigest(text)) + data[-8:]


def _safetensors(random, data):
    from safetensors.numpy import load, save

    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    notes, action = header["__metadata__"], random.randrange(4)
    if action == 0:
        header = damage_value(random, header)
    elif action == 1:
        notes["graphmill"] = json.dumps(damage_value(random, json.loads(notes["graphmill"])))
    else:
        tensors = dict(sorted(load(data).items()))
        key = random.choice(list(tensors))
        tensor = tensors.pop(key)
        if action == 2:
            tensors[key] = damage_array(random, tensor).copy()
        else:
            tensors[damage_text(random, key.encode()).decode(errors="replace")] = tensor
        return save(tensors, notes)
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data[end:]


def _npy(random, data):
    if random.random() < 0.7:
        return npy(damage_array(random, np.load(io.BytesIO(data))))
    end = 10 + int.from_bytes(data[8:10], "little")
    header = damage_text(random, data[10:end])
    return data[:8] + struct.pack("<H", len(header)) + header + data[end:]


def _zip(random, data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = random.choice(list(members))
    content = members.pop(name)
    return zipped(members if random.random() < 0.1 else members | {name: damage(random, content)})


def _column(random, column):
    values = column.to_pylist()
    match random.randrange(5):
        case 0:
            return column.cast(random.choice(_ARROW_TYPES), safe=False)
        case 1:
            nested = [[[value] for value in values], [{"x": value} for value in values], [None] * len(values)]
            return pa.array(random.choice(nested))
        case 2:
            return column.dictionary_encode()
        case 3:
            return pa.array(damage_array(random, column.to_numpy()))
    at = random.randrange(len(values))
    values[at] = random.choice([None, random.choice(values), damage_value(random, values[at])])
    return pa.array(values)


def _parquet(random, data):
    table = pq.ParquetFile(io.BytesIO(data)).read()
    at = random.randrange(table.num_columns)
    name = table.column_names[at]
    match random.randrange(9):
        case 0:
            return parquet(table.remove_column(at))
        case 1:
            return parquet(table.append_column(random.choice([name, *TEXTS]), table[at]))
        case 2:
            return parquet(random.choice([table[:0], table[1:], pa.concat_tables([table, table[:1]])]))
        case 3 if table.schema.metadata:
            notes = {key: damage(random, value) for key, value in table.schema.metadata.items()}
            return parquet(table.replace_schema_metadata(notes))
    return parquet(table.set_column(at, name, _column(random, table[at])))


_BY_MAGIC = {
    b"\x89GMILL": _store,
    b"\x93NUMPY": _npy,
    b"PK\x03\x04": _zip,
    b"PAR1": _parquet,
    b"\x1f\x8b": lambda random, data: gzip.compress(damage(random, gzip.decompress(data)), mtime=0),
    b"{": damage_json,
}


def damage(random, data):
    """`data` with one fault, of a kind that suits its format."""
    mutate = next((mutate for magic, mutate in _BY_MAGIC.items() if data.startswith(magic)), None)
    if data[5:10] == b'\0\0\0{"':
        mutate = _safetensors
    elif mutate is None:
        mutate = random.choice([damage_word, damage_bytes]) if b"\0" in data else damage_text
    elif random.random() < 0.15:
        mutate = damage_bytes
    try:
        with warnings.catch_warnings(action="ignore"):
            return mutate(random, data)
    except Exception:  # earlier damage broke the wrapping, or the format cannot hold this fault
        return damage_bytes(random, data)

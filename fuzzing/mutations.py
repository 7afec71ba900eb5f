"""Damage to bytes, lines, JSON values and arrays, whatever file they came from."""

import copy
import json
import math
import re

import numpy as np

LIMITS = [0, 1, -1, 2, 3, 7, 64, 255, 65536, 2**31 - 1, 2**31, 2**32, 2**53 + 1, 2**63 - 1, -(2**63)]
NUMBERS = [*LIMITS, 2**63, 2**64 - 1, 2**64, 10**400, 0.5, -0.0, 1e308, 5e-324, math.nan, math.inf]
# None is a URL or an absolute path, so that a damaged config names only files of the case.
TEXTS = ["", " ", "x", "0", "a:b", "é", "\0", "\ud800", "(", "*", '"', "'", "\n", "x" * 300]
_SPELLINGS = [*map(str, NUMBERS), "007", "+1", "1e999", "1,5", "1_0", "0x1f", "²", "٣", "9" * 5000, "NA", ""]
_MARKS = [*"\n\r\t ,;|\"'#%-.:=()[]{}<>\\\0\ufeff\u2028é", "\r\n", '""']
_DTYPES = ["?", "i1", "u1", "i4", ">i4", "i8", "u8", "f2", "f4", "f8", "c8", "U3", "S3", "M8[s]"]


def damage_bytes(random, data):
    at, span = random.randint(0, len(data)), random.choice([1, 1, 2, 4, 8, 40])
    before, piece, after = data[:at], data[at : at + span], data[at + span :]
    match random.randrange(8):
        case 0:
            return before
        case 1:
            return before + after
        case 2:
            return before + piece * random.choice([2, 3, 2000]) + after
        case 3:
            return before + random.choice(_MARKS).encode() + piece + after
        case 4:
            return before + random.randbytes(len(piece)) + after
        case 5:
            return before + bytes(byte ^ 1 << random.randrange(8) for byte in piece[:1]) + data[at + 1 :]
    return damage_word(random, data)


def damage_word(random, data):
    """A number at a limit, in place of a little-endian word. The length stays."""
    width = random.choice([1, 4, 8])
    if len(data) < width:
        return data
    at = random.randint(0, len(data) - width)
    at -= at % random.choice([1, width, width])
    word = (random.choice(LIMITS) % 256**width).to_bytes(width, "little")
    return data[:at] + word + data[at + width :]


def damage_text(random, data):
    """A number respelled; or a line, field or word dropped, repeated or replaced by another."""
    pattern = random.choice([rb"\d+(\.\d+)?", rb"\d+", rb".*\n", rb"[^,\s]+[,\t ]?", rb"[\w-]+"])
    found = list(re.finditer(pattern, data))
    if not found or random.random() < 0.2:
        return damage_bytes(random, data)
    one = random.choice(found)
    spelled = random.choice(_SPELLINGS).encode()
    new = random.choice([b"", one[0] * 2, random.choice(found)[0], spelled, spelled])
    return data[: one.start()] + new + data[one.end() :]


def _slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def damage_value(random, document):
    """One value anywhere in a JSON document dropped, repeated, renamed, or of another size or type."""
    root = [copy.deepcopy(document)]
    slots = list(_slots(root))
    holder, key = random.choice(slots)
    old, action = holder[key], random.randrange(8)
    if action == 0 and holder is not root:
        del holder[key]
    elif action == 1 and isinstance(holder, list):
        holder.append(old)
    elif action == 1:
        holder[random.choice(TEXTS)] = holder.pop(key)
    elif action < 4:
        alike = [other[at] for other, at in slots if type(other[at]) is type(old)]
        holder[key] = copy.deepcopy(random.choice(alike))
    elif action < 6 and type(old) in (int, float):
        holder[key] = random.choice([random.choice(NUMBERS), old + 1, old - 1])
    elif action < 6 and isinstance(old, str):
        holder[key] = random.choice([random.choice(TEXTS), old + random.choice(TEXTS)])
    else:
        holder[key] = random.choice([None, True, False, [], {}, [old], {"x": old}, "x", 1, -1, 1.5])
    return root[0]


def damage_json(random, data):
    if random.random() < 0.1:
        return damage_text(random, data)
    return json.dumps(damage_value(random, json.loads(data))).encode()


def damage_array(random, array):
    flat = array.ravel().copy()
    match random.randrange(6):
        case 0:
            return array.astype(random.choice(_DTYPES))
        case 1:
            return random.choice([flat, array.T, array[None], array[..., None], flat[:1].reshape(())])
        case 2:
            return random.choice([array[:0], array[1:], array[::-1], array[..., :0], array.repeat(2, 0)])
    values = [*LIMITS, math.nan, math.inf, 1e308] if array.dtype.kind == "f" else LIMITS
    flat[random.randrange(len(flat))] = np.array(random.choice(values)).astype(array.dtype)
    return flat.reshape(array.shape)

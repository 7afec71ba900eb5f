"""A shop's tables with every kind of feature and label, and the same tables a month later."""

import csv
import io

from construct.built_graph import Built, csv_data, edge_entry, feature, node_entry, parquet_data, write_inputs

EDGES = ("user:buys:item", "user:knows:user")
_FEATURES = [
    feature("age", "numerical", imputer="mean", normalizer="min-max"),
    feature("spent", "numerical", imputer="median", normalizer="standard"),
    feature("age", "numerical", "rank", normalizer="rank-gauss"),
    feature("spent", "bucket-numerical", "band", range=[0, 100], bucket_cnt=3, imputer="most_frequent"),
    feature("city", "categorical"),
    feature("city", "categorical", "big_city", max_categories=2),
    feature("tags", "multi-categorical", separator=";"),
    feature("place", "multi-numerical", separator=";", imputer="mean", normalizer="min-max"),
    feature(["age", "spent"], "numerical", "both", imputer="mean", normalizer="standard"),
    feature("place", "no-op", "raw", separator=";", truncate_dim=1),
]
_LABELS = [
    {"type": "classification", "column": "plan", "split_rate": {"train": 0.5, "val": 0.25, "test": 0.25}},
    {"type": "classification", "column": "hobbies", "separator": ";", "mask_field_names": ["a", "b", "c"]},
]


def _users(random, ids, cities, plans, words, scale):
    def sometimes(value):
        return None if random.random() < 0.1 else value

    def some_words():
        return ";".join(random.choice(words, random.integers(1, 3)))

    return {
        "id": ids,
        "age": [sometimes(int(random.integers(18, 40) * scale)) for _ in ids],
        "spent": [sometimes(float(random.integers(100)) * scale) for _ in ids],
        "city": [str(random.choice(cities)) for _ in ids],
        "tags": [sometimes(some_words()) for _ in ids],
        "place": [f"{random.normal() * scale:.3f};{sometimes(f'{random.normal():.3f}') or ''}" for _ in ids],
        "plan": [sometimes(str(random.choice(plans))) for _ in ids],
        "hobbies": [sometimes(some_words()) for _ in ids],
    }


def _edges(random, users, items, scale):
    count = 2 * len(users)
    buys = {
        "src": random.choice(users, count).tolist(),
        "dst": random.choice(items, count).tolist(),
    }
    buys["paid"] = [int(item[1:]) * scale for item in buys["dst"]]
    return {"buys": buys, "knows": {end: random.choice(users, count).tolist() for end in ("src", "dst")}}


def january(random, count=80):
    ids = [f"u{number}" for number in range(count)]
    users = _users(random, ids, ["oslo", "oslo", "lima", "pune"], ["free", "free", "paid"], list("aabc"), 1)
    return {"users": users, **_edges(random, ids, [f"i{number}" for number in range(9)], 1)}


def grown(tables, random):
    """Other values are now the commonest, and rows and columns are shuffled. Only u0 gains a neighbour."""
    first = len(tables["users"]["id"])
    ids = [f"u{number}" for number in range(first, 3 * first)]
    users = _users(random, ids, ["pune", "pune", "new"], ["paid", "paid", "trial"], list("ccz"), 3)
    more = {"users": users, **_edges(random, ids, [f"i{first + number}" for number in range(9)], 3)}
    more["knows"]["dst"][0] = "u0"
    shuffled = {}
    for name, table in tables.items():
        joined = {
            column: table[column] + more[name][column] for column in random.permutation(list(table)).tolist()
        }
        order = random.permutation(len(next(iter(joined.values()))))
        shuffled[name] = {column: [values[row] for row in order] for column, values in joined.items()}
    return shuffled


def _as_csv(table):
    csv.writer(text := io.StringIO()).writerows([list(table), *zip(*table.values(), strict=True)])
    return text.getvalue()


def write_month(folder, tables, form="csv"):
    """Returns the config."""
    files = {f"{name}.{form}": _as_csv(table) if form == "csv" else table for name, table in tables.items()}
    data = {name: (csv_data if form == "csv" else parquet_data)(f"{name}.{form}") for name in tables}
    paid, links = feature("paid", "numerical", normalizer="min-max"), [{"type": "link_prediction"}]
    edges = [
        edge_entry(EDGES[0], data["buys"], features=[paid], labels=links),
        edge_entry(EDGES[1], data["knows"], labels=links),
    ]
    nodes = [node_entry("user", data["users"], features=_FEATURES, labels=_LABELS)]
    return write_inputs(folder, files, nodes=nodes, edges=edges) / "config.json"


def by_key(folder, kind):
    return dict(Built(folder).rows(kind))


def assert_kept(old, new):
    """A multi-label row grows by a 0 for each new class."""
    for kind in ("user", *EDGES):
        before, after = by_key(old, kind), by_key(new, kind)
        for key, row in before.items():
            if row.get("hobbies"):
                row["hobbies"] += [0] * (len(after[key]["hobbies"]) - len(row["hobbies"]))
            assert after[key] == row, (kind, key)

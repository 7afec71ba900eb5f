"""The parts of the manual that are generated from the source.

A line `<!-- generated: NAME -->` in a page stands for the Markdown that `GENERATORS[NAME]` returns.
"""

import inspect
import itertools
import re
import sys
import textwrap

import click

import graphmill as gm
from graphmill.analytics import registry
from graphmill.cli.main import cli
from graphmill.measure.profiles import nsight, nvprof, rocprof, simulator

# Members that are for graphmill's other packages, and may change at any time.
INTERNAL_MEMBERS = {
    gm.Graph: """topology id_index origin lineage held_vertex_columns held_edge_columns with_parts
        with_lineage outgoing_weights incoming_weights declines_weights attachments with_attachments
        lacking_columns vertex_array relation_edges relation_ends within_types derived_by""",
    gm.PackedMatrix: "kind decoded decoded_blocks packed_rows",
    gm.Partition: "write_assignment write_folder",
    gm.Sampler: "batch_around",
    gm.gnn.Features: "matrix_for named_as packed_for",
    gm.gnn.Model: """all_defaults checked_features edge_selections graph_for_all_layers input_record
        internal_output matched_features pruning_on quantized_training recorded_class_names require_room
        weights_path widest_layer write_file""",
    gm.gnn.SparseMatrix: "unchecked holding in_parts row_blocks",
}
# The sections of the Python reference, by the package that defines a name.
TOPICS = {
    "graph": "Graphs",
    "io": "Reading and writing",
    "construct": "Building from tables",
    "analytics": "Algorithms",
    "operators": "Operators",
    "preprocess": "Pre-processing",
    "dispatch": "DistDGL",
    "workloads": "Preparing and training",
    "gnn": "Loading batches",
    "interop": "PyTorch Geometric",
    "measure": "Measuring and tuning",
    "runtime": "Threads and devices",
    "precompiling": "Compiling ahead of time",
    "errors": "Errors",
}
_CODE_OR_FLAG = re.compile(r"`[^`]*`|(?<![\w-])--?[a-z][\w-]*")


def public_members(kind):
    """The names of the methods and properties that a class itself defines for users."""
    hidden = " ".join(names for base, names in INTERNAL_MEMBERS.items() if issubclass(kind, base)).split()
    return [name for name in vars(kind) if not name.startswith("_") and name not in hidden]


def _package_of(name):
    value = getattr(gm, name)
    return (value if inspect.ismodule(value) else inspect.getmodule(value)).__name__.split(".")[1]


def _entry(module, name, level):
    """The instruction that has mkdocstrings describe one name."""
    value, options = getattr(module, name), [f"heading_level: {level}"]
    if inspect.isclass(value) and issubclass(value, tuple(INTERNAL_MEMBERS)):
        called = ["__call__"] * ("__call__" in vars(value))
        options.append(f"members: [{', '.join(called + public_members(value))}]")
    if inspect.ismodule(value):
        options += [f"members: [{', '.join(value.__all__)}]", "show_if_no_docstring: true"]
    return "\n".join([f"::: {module.__name__}.{name}", "    options:", *(f"      {one}" for one in options)])


def python_reference():
    names_in = {package: [] for package in TOPICS}
    for name in sorted(gm.__all__, key=lambda name: (not name.endswith("Graph"), name.lower())):
        if name != "gnn":
            names_in.setdefault(_package_of(name), []).append(name)
    parts = []
    for package, names in names_in.items():
        if names:
            parts.append(f"## {TOPICS.get(package, package.capitalize())}")
            parts += [_entry(gm, name, level=3) for name in names]
    return "\n\n".join(parts)


def gnn_reference():
    return "\n\n".join(_entry(gm.gnn, name, level=2) for name in gm.gnn.__all__)


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _prose(help_text):
    """A help text as Markdown. Click keeps the lines of a paragraph that starts with a backspace."""
    paragraphs = []
    for paragraph in inspect.cleandoc(help_text).split("\n\n"):
        if paragraph.startswith("\b"):
            paragraphs.append(f"```text\n{textwrap.dedent(paragraph.removeprefix(chr(8))).strip()}\n```")
        else:
            paragraphs.append(_CODE_OR_FLAG.sub(lambda found: f"`{found[0].strip('`')}`", paragraph))
    return "\n\n".join(paragraphs)


def _flag_row(option, context):
    spellings = [*option.opts, *option.secondary_opts]
    if not option.is_flag:
        spellings[-1] += f" {option.make_metavar(context)}"
    required = " Required." if option.required else ""
    return ", ".join(f"`{spelling}`" for spelling in spellings), _prose(option.help) + required


def _flag_rows(command):
    context = click.Context(command)
    options = [one for one in command.params if isinstance(one, click.Option)]
    return [_flag_row(option, context) for option in options if not option.hidden]


def command_reference():
    commands = {name: cli.get_command(None, name) for name in cli.list_commands(None)}
    rows_of = {name: _flag_rows(command) for name, command in commands.items()}
    # `info` only reads a graph, so its flags are the ones that such commands share.
    readers = [name for name, rows in rows_of.items() if set(rows) >= set(rows_of["info"])]
    summaries = [(f"[`{name}`](#{name})", _prose(one.short_help)) for name, one in commands.items()]
    parts = [
        _table(["Command", "What it does"], summaries),
        "## Flags for reading a graph",
        f"These commands read a graph, and take the flags below: {', '.join(f'`{one}`' for one in readers)}.",
        _table(["Flag", "Meaning"], rows_of["info"]),
    ]
    for name, command in commands.items():
        usage = " ".join(command.collect_usage_pieces(click.Context(command)))
        parts += [f"## `{name}`", f"```text\ngraphmill {name} {usage}\n```", _prose(command.help)]
        rows = rows_of[name]
        if name in readers:
            parts.append("It takes the [flags for reading a graph](#flags-for-reading-a-graph).")
            rows = [row for row in rows if row not in rows_of["info"]]
        if rows:
            parts.append(_table(["Flag", "Meaning"], rows))
    return "\n\n".join(parts)


def _step_entry(step):
    options = ", ".join(f"`{name}={default}`" for name, default in step.parameters.items())
    facts = "It is lossless." if step.lossless else "It is lossy."
    if options:
        facts += f" Its options and their defaults are {options}."
    # After its title, a step's module states the result, the method and the paper.
    details = inspect.getdoc(sys.modules[type(step).__module__]).partition("\n\n")[2]
    details = re.sub(r"\s*\b(Result|Method|Papers?):", r"\n\n**\1:**", details)
    return [f"### `{step.name}` {{#{step.family}-{step.method}}}", inspect.getdoc(step), facts, details]


def step_reference():
    parts = []
    for family, steps in itertools.groupby(gm.methods(), lambda step: step.family):
        parts += [f"## {family.capitalize()}", inspect.getdoc(sys.modules[f"graphmill.preprocess.{family}"])]
        for step in steps:
            parts += _step_entry(step)
    return "\n\n".join(parts)


def profiler_reference():
    readers = nsight, nvprof, rocprof, simulator
    return "\n\n".join(f"## {reader.TOOL}\n\n{inspect.getdoc(reader)}" for reader in readers)


GENERATORS = {
    "python": python_reference,
    "gnn": gnn_reference,
    "commands": command_reference,
    "steps": step_reference,
    "profilers": profiler_reference,
    "algorithms": lambda: registry.manual_table(),
}


def expanded(markdown):
    """A page with its generated parts in place."""
    marker = re.compile(r"^<!-- generated: (\w+) -->$", re.MULTILINE)
    return marker.sub(lambda found: GENERATORS[found[1]](), markdown)

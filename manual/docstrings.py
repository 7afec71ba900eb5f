"""An extension of Griffe, which reads the docstrings for mkdocstrings."""

import re

import griffe


class Examples(griffe.Extension):
    """Griffe shows a section as code only if its title is the plural, `Examples:`."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"^Example:$", "Examples:", obj.docstring.value, flags=re.MULTILINE)

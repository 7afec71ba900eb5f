site_name: graphmill
site_dir: build/site
use_directory_urls: false  # so that the pages also open straight from the disk
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: /benchmarks/  # performance.md links to each

theme:
  name: material
  font: false  # or every reader would fetch one from another host
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [style.css]

markdown_extensions:
  - admonition
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

hooks: [manual/hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [manual/docstrings.py]
            docstring_style: google
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - index.md
  - Tutorials:
      - A NetworkX job made fast: tutorial-analytics.md
      - From tables to a trained GNN: tutorial-ml.md
      - From kernels to a simulator: tutorial-architecture.md
  - Basics: [cli.md, python.md, platforms.md]
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/gnn.md
      - reference/steps.md
      - reference/json.md
      - reference/profilers.md
      - reference/store-format.md
      - reference/folders.md
  - Input and output: [formats.md, edge-lists.md, datasets.md, store.md, typed-graphs.md]
  - From tables: [build.md, build-config.md, drafting.md, rebuilding.md, gconstruct.md, graphstorm.md, spark.md]
  - Analytics: [algorithms.md, networkx.md]
  - Your own algorithm: [own-algorithm.md, operators.md, models.md]
  - GNNs: [gnn.md, training.md, loader.md, pyg.md, frameworks.md]
  - Whether it pays: [preprocessing.md, tuning.md, report.md]
  - Pre-processing:
      - reorder.md
      - reorganize.md
      - reconstruct.md
      - partition.md
      - distdgl.md
      - sampling.md
      - sparsify.md
      - quantize.md
  - GPUs: [gpu.md, translation.md, export.md, profiling.md]
  - The project: [performance.md, architecture.md, CHANGELOG.md]

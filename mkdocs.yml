site_name: tfkit
site_dir: build/site
strict: true
use_directory_urls: false  # So that the pages also open from the disk.
hooks: [docs/tools/site_hooks.py]
watch: [README.md, recipes, tfkit]

nav:
  - Home: README.md
  - Using tfkit:
      - Python: docs/python.md
      - Reading a corpus: docs/corpora.md
      - Raw text: docs/raw-text.md
      - Real recordings: docs/recordings.md
      - Your own labels: docs/labelling.md
      - Going on with new data: docs/start-from.md
      - Exporting to ONNX: docs/onnx.md
      - Serving over HTTP: docs/serving.md
      - Command line: docs/command-line.md
      - Finding the errors: docs/errors.md
      - Pretrained text encoders: docs/encoders.md
      - Pretrained speech encoders: docs/speech-encoders.md
      - Validation: docs/validation.md
      - Long runs: docs/long-runs.md
      - Your own recipe or reader: docs/extending.md
      - Examples: examples/README.md
  - Recipes:
      - Tagging: recipes/tagger/README.md
      - Semantic role labelling: recipes/srl/README.md
      - Speech recognition: recipes/asr/README.md
      - Sequence to sequence: recipes/seq2seq/README.md
      - Chatbot: recipes/chatbot/README.md
  - Your own model:
      - Layers and ops: docs/layers.md
      - Data pipelines: docs/pipelines.md
      - Training: docs/training.md
      - Moving from Addons: docs/addons.md
  - Benchmarks: docs/benchmarks.md
  - Development: docs/development.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme would fetch its fonts from the network.
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            docstring_options: {warn_missing_types: false, returns_multiple_items: false, returns_named_value: false}
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

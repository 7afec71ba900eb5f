"""The layers, a file each, with PyG's semantics and key names. `base.Layer` says what such a file holds."""

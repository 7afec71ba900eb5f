"""DGL's chunked graph format, which `graphmill build` and GSProcessing write."""

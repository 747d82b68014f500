"""One package for each kind of input. `pipeline.registry` lists them."""

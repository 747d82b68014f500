"""Tables and series, handed to other tools. Any `Dataset` can go to any `Target`."""

"""What a graph is made from. Every kind of input is read as batches of named arcs."""

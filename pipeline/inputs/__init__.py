"""Finding input files, unpacking them, and telling which partitions they feed."""

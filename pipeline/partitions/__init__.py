"""A partition is one month or day of one source. This is what all sources' partitions share."""

"""The files of a compressed graph. Readers check every length and id, as numba checks none."""

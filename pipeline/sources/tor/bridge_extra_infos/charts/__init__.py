"""The charts of chosen bridges and of all bridges."""

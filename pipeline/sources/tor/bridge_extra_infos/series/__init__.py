"""Daily figures of chosen bridges, and the estimate for all bridges."""

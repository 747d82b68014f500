"""The engines for daily series, events and charts. Each source supplies its own figures."""

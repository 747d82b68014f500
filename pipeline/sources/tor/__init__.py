"""What the sources that read Tor's keyword-line documents have in common."""

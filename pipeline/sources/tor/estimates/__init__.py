"""From extra-info descriptors to daily figures: the arithmetic that bridges and relays share."""

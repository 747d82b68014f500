"""Tasks that only one source needs. A source names its module here in `Source.extra_tasks`."""

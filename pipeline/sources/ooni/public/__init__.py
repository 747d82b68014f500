"""What may be published of a report: listed fields in their listed forms, and nothing else."""

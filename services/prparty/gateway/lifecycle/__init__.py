"""A served run from start to end: admitted, stored, followed, cancelled, and closed if its gateway dies."""

"""A stranger's input: where it enters, where it must not go, and what stands in its way."""

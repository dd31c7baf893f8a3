"""What `prparty evaluate` needs beyond its options."""

"""What to post and what was posted, written once for every forge."""

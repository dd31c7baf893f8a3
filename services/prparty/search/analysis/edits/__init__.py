"""What a change rewords, removes or copies."""

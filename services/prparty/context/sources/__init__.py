"""Each kind of source, read into a comparison of two trees."""

"""What a name stands for, in its own file and across files."""

"""How a function runs: its conditions, loops and exits, and what it must check or close."""

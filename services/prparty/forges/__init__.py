"""Reviews on pull requests. `hosts/` speaks to each forge, `posting/` decides what to say, `webhooks/` listens."""

"""What every service shares: settings, errors, deadlines, telemetry and serving."""

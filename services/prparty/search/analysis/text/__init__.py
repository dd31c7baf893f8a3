"""What people read: names, messages, comments and documents."""

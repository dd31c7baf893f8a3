"""PR Party, a self-hosted code reviewer."""

__version__ = "0.1.0"

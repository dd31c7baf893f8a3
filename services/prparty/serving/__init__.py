"""Puts the services on the network: each in a process of its own, or all in one."""

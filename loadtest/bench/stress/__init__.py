"""Promises that must hold with thousands of connections, and beside very large messages."""

"""Nodes on PostgreSQL."""

"""The durable queue: synced accepts, draining, and a large backlog."""

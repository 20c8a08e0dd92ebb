"""Models that describe a table: its clusters, components and rules, and the inputs that matter."""

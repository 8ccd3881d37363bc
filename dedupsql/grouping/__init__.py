"""From scored pairs to groups: constraints, hard rules and objectives."""

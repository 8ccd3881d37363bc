"""From rows to scored pairs: candidates, measures and the network."""

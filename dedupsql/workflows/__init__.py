"""Jobs built on deduplication."""

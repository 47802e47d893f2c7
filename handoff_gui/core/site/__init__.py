"""A site: its settings, where its stages are, and what names and paths mean."""

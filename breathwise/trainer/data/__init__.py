"""From sessions, recordings and feature tables to labelled rows."""

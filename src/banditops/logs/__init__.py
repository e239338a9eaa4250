"""From files and frames to typed events, and from events to counts."""

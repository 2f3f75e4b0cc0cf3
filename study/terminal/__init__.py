"""What a study prints: its plan, its progress and its ranking."""
